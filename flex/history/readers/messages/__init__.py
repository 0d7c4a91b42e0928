"""What all readers do to a message, a tool call and a request's usage."""
