"""Removes secrets and `<private>` text before anything is stored. See docs/privacy-and-security.md."""

from flex.text.redact.decoded import redact_value
from flex.text.redact.text import redact

__all__ = ["redact", "redact_value"]
