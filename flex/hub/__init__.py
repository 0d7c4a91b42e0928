"""Publishes cells to a static folder, and pulls other people's. docs/sharing.md describes it.

Publishing: publish.py -> outgoing.py -> copying.py, with scrub.py on each row, then signing.py and manifest.py.
Pulling: pull.py -> download.py -> incoming.py -> copying.py. What differs by kind of cell is in its `Kind`.
"""
