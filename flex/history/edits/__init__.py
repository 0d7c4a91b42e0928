"""What a tool call does to files, read from its input: for the store, and for `@why`."""
