"""One module for each part of the viewer. A page is a function from a `Visit` to a response."""
