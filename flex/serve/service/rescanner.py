"""The child that takes cells through new redaction rules, at low priority, and then ends."""

from flex.cell.rescan.background import rescan_all
from flex.serve.service.children import join_parent
from flex.serve.service.log import log


def main() -> int:
    problems = rescan_all(join_parent())
    for problem in problems:
        log.warning("%s", problem)
    return int(bool(problems))
