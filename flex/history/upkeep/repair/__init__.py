"""Finds damage in a cell, and makes a sound cell from what is left of it and from its source."""
