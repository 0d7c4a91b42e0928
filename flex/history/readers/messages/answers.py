"""What a person typed into a tool's dialog: an answer to the agent's question, or the reason for refusing a call.

Hosts record these as the call's result. An option that was only picked is the agent's wording, and stays there.
"""

from __future__ import annotations

from flex.history.readers.values import decoded, field, objects, text

_REFUSALS = (
    # How the result starts, what stands before the reason, and what may follow it.
    ("The user doesn't want to ", "the user said:\n", "\n\nNote: The user's next message may contain"),
    ("Permission for this tool use was denied.", "he user said:\n", "\n\nNote: The user's next message may contain"),
    ("The user rejected permission to use this specific tool call", "with the following feedback: ", ""),
    ("The user rejected this tool call.", "User feedback: ", ""),
    ('Tool "', "the user rejected the approval request. Reason: ", " Try a different approach — "),
    ("User rejected the plan.", "Feedback:\n\n", ""),
    ("Plan rejected. ", "User feedback: ", "\nThe plan is stored at: "),
)
_BUTTONS = ("The user wants to clarify these questions.", "The user has indicated they have provided enough answers")
"""Claude Code gives these as the user's reason when one of its buttons was pressed."""
_LONGEST_OPENING = 400
_NOTE = "user_note: "


def refusal_reason(output: str) -> str:
    """Return the reason that a person gave, in the result of a call that did not run."""
    for opening, before, after in _REFUSALS:
        if output.startswith(opening) and before in output[:_LONGEST_OPENING]:
            reason = output.partition(before)[2]
            if after:
                reason = reason.partition(after)[0]
            return "" if reason.startswith(_BUTTONS) else reason.strip()
    return ""


def typed_answers(questions: object, answers: object) -> str:
    """Return the answers that are none of the options in `questions`. `answers` may be nested in any way."""
    offered = _options(questions)
    typed = []
    for answer in _strings(answers):
        picks = answer.split(", ")
        # In a multiple choice, what was typed comes after what was ticked.
        while picks and (count := _leading_option(picks, offered)):
            del picks[:count]
        typed.append(", ".join(picks).removeprefix(_NOTE).strip())
    return "\n\n".join(filter(None, typed))


def answers_in(output: str) -> object:
    """Return the answers in a question tool's result that is JSON."""
    return field(decoded(output), "answers")


def _leading_option(picks: list[str], offered: set[str]) -> int:
    """Return how many of the first pieces make up an option, whose label may have commas of its own."""
    longest = max((label.count(", ") + 1 for label in offered), default=0)
    for count in range(min(longest, len(picks)), 0, -1):
        if ", ".join(picks[:count]) in offered:
            return count
    return 0


def _options(questions: object) -> set[str]:
    offered = {"None of the above", "(notes only)", "(no option selected)"}
    for question in objects(questions, "questions") or objects([questions]):
        offered.update(text(option, "label") for option in objects(question, "options"))
        offered.update(_strings(question.get("choices")))
        if question.get("type") == "yesno":
            offered.update(("Yes", "No"))
    return offered


def _strings(value: object) -> list[str]:
    found, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, dict):
            pending.extend(reversed(item.values()))
        elif isinstance(item, list):
            pending.extend(reversed(item))
    return found
