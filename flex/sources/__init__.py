"""The public names for writing a source. They are defined in the feature that uses them."""
