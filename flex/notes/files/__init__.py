"""The note files, which are the only copy: their format, finding them, and writing them."""
