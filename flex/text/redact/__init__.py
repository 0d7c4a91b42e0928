"""Removes secrets and `<private>` text before anything is stored. See docs/privacy-and-security.md.

`text` runs the rules over a text, and `decoded` over JSON. A rule is an anchor, which is quick to search for, and a
function that looks closely at that place. Most rules ask `names` how secret a name is, and `values` whether what
follows it is a real credential.
"""

from flex.text.redact.decoded import redact_value
from flex.text.redact.text import redact

__all__ = ["redact", "redact_value"]
