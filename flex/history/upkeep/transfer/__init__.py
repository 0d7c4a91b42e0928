"""Moves history between cells and machines."""
