"""Whether a path is in a project, and why."""

NO, DOUBT, YES = 0, 1, 2
INSIDE = "is in"


class Verdict:
    def __init__(self, answer: int, reason: str = "", folder: str = "") -> None:
        self.answer = answer
        self.reason = reason
        """The words between the path and `folder` in a sentence, such as "is in a clone of"."""
        self.folder = folder
        """The named folder, as it was written."""


OUTSIDE = Verdict(NO)
