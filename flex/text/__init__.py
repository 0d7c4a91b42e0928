"""What flex does to any text: redaction, the form that is indexed, passages and excerpts."""
