"""A cell's vectors: which model made them, the backlog that fills them in, and the matrix that queries scan."""
