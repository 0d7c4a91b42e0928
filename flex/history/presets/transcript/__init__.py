"""A conversation as people read it, in the viewer or in a saved file: turns, calls, diffs and sub-agents."""
