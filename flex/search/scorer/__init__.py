"""Scores stored text against a prompt, for recall from history, notes and a team.

A prompt is parsed into `QueryTerms` (terms.py) and travels in a `Request` (request.py). `TermScores` (scores.py)
scores chunks by its words, and `Similarity` (similarity.py) by their vectors. Everything but `Similarity` runs in the
prompt hook's own process, and so imports almost nothing.
"""
