"""Storing agents' sessions: from a host's transcripts to the rows of a history cell.

`reading` finds the files that changed, `prepare` has a reader parse them and redacts what it yields, and `writer`
commits the result. `erase` is the only module that takes messages out.
"""
