"""A cell on its way to another machine, by an export or a hub."""
