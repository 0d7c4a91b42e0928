"""Finding damage in a cell's file, and getting past it."""
