"""What can be installed: the `Bundle`, how one is read from a folder, and the bundle of flex itself."""
