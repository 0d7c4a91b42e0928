"""How the checks in a call ended: passed, failed, running or unknown.

An exit status counts only if it is the check's own. Where a pipe or a later command hides it, the output decides.
"""

from __future__ import annotations

import re

from flex.history.outcomes import checkers
from flex.history.outcomes.calls import Call
from flex.history.outcomes.facts import Check, Facts
from flex.text.excerpts import clipped

COMMAND_CHARACTERS = 200
READ_CHARACTERS = 6_000
"""Checks sum up at their end, so this much of an output is read for that."""
PASSED, FAILED, RUNNING, UNKNOWN = "passed", "failed", "running", "unknown"

# Each pattern is tried at the start of each line.
_COMPILER_ERROR = r"error(?:\[E\d+\])?: |(?:vet: )?\S+\.go:\d+:\d+: |\S+(?:: | - )(?:fatal )?error\b"
_TASK_FAILED = r"make.*\*\*\* |.*ERROR task failed|npm (?:ERR!|error) |.*ELIFECYCLE|.*BUILD FAIL|error: Recipe"
_FAILED = {
    "test": r" *(?:--- )?FAIL(?:ED|URES!)?\b|panic: |test result: FAILED|not ok |# fail [1-9]|ERROR \S+\.py"
    r"|(?:=+ | *Tests?:? +| *Test \w+:? +|.*examples?, |.*tests?, | *)[1-9]\d* (?:failed|failing|failures?|errors?)\b",
    "lint": r"[1-9]\d* issues:|Found [1-9]\d* errors?(?! \(\d+ fixed, 0 rem)|✖ \d+ problems? \([1-9]|.*\.{5}Failed$"
    r"|[1-9]\d* errors?, |.*[1-9]\d* offenses? detected|Would reformat|level=error |" + _COMPILER_ERROR,
    "build": _COMPILER_ERROR,
}
_PASSED = {
    "test": r"(?:=+ | *Tests?:? +| *)[1-9]\d* pass(?:ed|ing)\b|OK(?: \(.*\))?$|test result: ok|.*, 0 failures|# fail 0"
    r"|.*BUILD SUCCESS|Passed! |100% tests passed",
    "lint": r"0 issues\.|All checks passed|Success: no issues|0 errors, |.*no offenses detected"
    r"|.*files? already format",
    "build": r" *Finished .*target|.*BUILD SUCCE|Build succeeded|.*Compiled successfully|✓ built in "
    r"|Successfully built",
}
_TASK_PREFIX = r"\n(?:\[[\w:-]+\] )?"
_SAYS_FAILED = {kind: re.compile(f"(?m){_TASK_PREFIX}(?:{signs})") for kind, signs in _FAILED.items()}
_SAYS_TASK_FAILED = re.compile(f"{_TASK_PREFIX}(?:{_TASK_FAILED})")
_SAYS_PASSED = {kind: re.compile(f"(?m){_TASK_PREFIX}(?:{signs})") for kind, signs in _PASSED.items()}
_PACKAGE_PASSED = re.compile(rf"(?m){_TASK_PREFIX}(?:ok  ?\s|PASS$)")
"""Go reports each package, and sums up only a failure."""
_FAILS_ALOUD = re.compile(r"go (?:build|vet|test)|tsc\b")
"""Every failure of these has words that the patterns above know."""
_SILENT = re.compile(r"eslint|shellcheck|staticcheck|flake8")
_COULD_NOT_RUN = re.compile(
    rf"\n(?:go: (?!downloading)|no Go files|stat |pattern |package \S+ is not|Traceback|{_COMPILER_ERROR})"
    r"|: (?:command )?not found|[Nn]o such file|no tests to run"
)
_CUT_OFF = re.compile(r"Command timed out|\[Request interrupted|aborted by user")
_JOB = re.compile(r"(?m)^([^\t\n]+)\t(pass|fail|pending|skipping|cancel)\w*(?:\t|$)")
_RUN_STATE = re.compile(
    r"(?:completed with '|Pipeline state: |\"(?:conclusion|state|bucket)\": ?\"|\"status\": ?\"(?!completed))(\w*)",
)
_RUN_HEADING = re.compile(r"(?m)^([✓X*]) .* · \d+$")
_CI_STATES = {
    **dict.fromkeys(("pass", "success", "✓"), PASSED),
    **dict.fromkeys(("fail", "failure", "failed", "error", "timed_out", "x"), FAILED),
    **dict.fromkeys(("pending", "running", "in_progress", "queued", "*"), RUNNING),
    **dict.fromkeys(("cancel", "cancelled"), UNKNOWN),
}
CI_PENDING_STATUS = 8


def read_checks(facts: Facts, call: Call) -> None:
    kinds = {at: kind for at, command in enumerate(call.commands) if (kind := checkers.kind_of_check(command.words))}
    alike = list(kinds.values())
    results = {at: _result(call, at, kind, is_alone=alike.count(kind) == 1) for at, kind in kinds.items()}
    never_ran: set[int] = set()
    for at, kind in kinds.items():
        if at in never_ran:
            continue
        followers = [later for later in call.chained_after(at) if later in kinds]
        if kind != "test" and any(kinds[later] == "test" and results[later] != UNKNOWN for later in followers):
            # The tests ran, and only would have if this had passed.
            results[at] = RUNNING if call.is_running else PASSED
        if results[at] == FAILED:
            never_ran.update(followers)
        if results[at] == UNKNOWN and not call.commands[at].is_sure:
            continue
        command = clipped(" ".join(call.commands[at].typed)[: 2 * COMMAND_CHARACTERS], COMMAND_CHARACTERS)
        facts.checks.append(Check(call.n, facts.turn, kind, command, results[at]))


def _result(call: Call, at: int, kind: str, *, is_alone: bool) -> str:
    if kind == "ci":
        if is_alone or "checks" in call.commands[at].words:
            return _ci_result(call, at)
        return UNKNOWN
    if call.is_running or call.pipeline(at)[-1].after == "&":
        return RUNNING
    if call.surely_succeeded(at):
        return PASSED
    if call.success is False and _CUT_OFF.search(call.output[:200] + call.output[-200:]):
        return UNKNOWN
    # A background run that was stopped has no status.
    if call.surely_failed(at) and (call.exit_status or not call.is_output_missing):
        return FAILED
    if call.is_output_missing:
        return UNKNOWN
    return _result_in_output(call, at, kind, is_alone=is_alone)


def _result_in_output(call: Call, at: int, kind: str, *, is_alone: bool) -> str:
    text = "\n" + call.output[-READ_CHARACTERS:]
    pipeline = call.pipeline(at)
    command = " ".join(checkers.launched(pipeline[0].words)[:2])
    has_passed = bool(_SAYS_PASSED[kind].search(text))
    has_packages = kind == "test" and bool(_PACKAGE_PASSED.search(text))
    if _SAYS_FAILED[kind].search(text) or (checkers.runs_tasks(command) and _SAYS_TASK_FAILED.search(text)):
        # The words may be those of another check in the line.
        is_own = is_alone and (kind == "test" or not has_passed)
        return FAILED if is_own or not (has_passed or has_packages) else UNKNOWN
    if has_passed:
        return PASSED
    if call.success is False or not _shows_the_end(call, at):
        return UNKNOWN
    if has_packages and (call.success or not call.was_polled):
        return PASSED
    is_shown = all(target == "1" for _, target in pipeline[0].redirects) and len(call.output) < READ_CHARACTERS
    if call.success and is_shown and pipeline[0].is_sure and not _COULD_NOT_RUN.search(text):
        if _FAILS_ALOUD.match(command) or (_SILENT.match(command) and not text.strip()):
            return PASSED
        return UNKNOWN
    return UNKNOWN


def _shows_the_end(call: Call, at: int) -> bool:
    """Return whether a failure would have come through the filters that the output is piped into."""
    for command in call.pipeline(at)[1:]:
        words = " ".join(command.words[1:])
        if command.program == "head":
            most = re.search(r"\d{1,9}", words)
            if call.output.count("\n") + 1 >= (int(most[0]) if most else 10):
                return False
        elif command.program in ("grep", "rg", "egrep"):
            leaves_out = re.search(r"(?:^| )-\w*v", words) is not None
            keeps_failures = "fail" in words.lower() and {"build", "vet"}.isdisjoint(call.commands[at].words)
            if leaves_out == keeps_failures or "-q" in command.words or "-c" in command.words:
                return False
        elif command.program not in ("tail", "tee", "cat"):
            return False
    return True


def _ci_result(call: Call, at: int) -> str:
    """Return the state of the jobs. Asking for it succeeds even if they failed, except with some options."""
    words = call.commands[at].words
    has_status = "--exit-status" in words or ("checks" in words and "--json" not in words)
    # A watch prints the table again and again.
    states = list(dict(_JOB.findall(call.output)).values())
    states = states or _RUN_HEADING.findall(call.output)[-1:] or _RUN_STATE.findall(call.output)
    results = {_CI_STATES.get(state.lower()) for state in states}
    if has_status and call.surely_succeeded(at) and ("view" not in words or RUNNING not in results):
        return PASSED
    for result in (FAILED, RUNNING, UNKNOWN):
        if result in results:
            return result
    if call.is_running or call.exit_status == CI_PENDING_STATUS:
        return RUNNING
    is_whole = all(each.program != "tail" for each in call.pipeline(at)) and _shows_the_end(call, at)
    return PASSED if PASSED in results and (is_whole or "checks" not in words) else UNKNOWN
