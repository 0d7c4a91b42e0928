"""The notes cell: an index of the note files, which can always be made again from them."""
