"""The child that brings the enrichments up to date, at low priority, and then ends."""

from flex.history.derive.update import enrich
from flex.serve.service.children import join_parent
from flex.serve.service.log import log


def main() -> int:
    problems = enrich(join_parent())
    for problem in problems:
        log.warning("%s", problem)
    return int(bool(problems))
