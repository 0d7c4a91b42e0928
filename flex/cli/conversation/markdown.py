"""A conversation as one Markdown file. Stored text can neither pass for a heading of it, nor load or run anything."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from flex.base import times
from flex.base.phrases import count, dollars, session_title
from flex.cli.columns import one_line
from flex.cli.output import printable
from flex.history.presets.transcript.model import Call, Diff, Ending, Message, Page, SubAgent

SPEAKERS = {"user_prompt": "You", "command": "You", "agent_prompt": "Task", "assistant": "Agent"}
ACTIVE_SCHEMES = ("javascript", "vbscript", "data")
LONGEST_PARSED = 100_000
WHEN = "%Y-%m-%d %H:%M"

_PARSER = MarkdownIt("commonmark").enable("table")
# It would hide the very links that are looked for.
_PARSER.validateLink = lambda url: True  # type: ignore[method-assign]


def as_markdown(page: Page, *, full: bool) -> str:
    """Return the file's text. `full` adds thinking, sub-agents, diffs, and tools' inputs and outputs."""
    session = page.session
    started = session["start_time"] and times.local(session["start_time"], f"{WHEN} %z")
    facts = {"Host": session["host"], "Project": session["project"], "Branch": session["git_branch"]}
    facts |= {"Started": started, "Session": session["session_id"]}
    heading = f"# {_escaped(session_title(session['title']))}"
    listed = "\n".join(f"- {name}: {_code(value)}" for name, value in facts.items() if value)
    return "\n\n".join([heading, listed, *_turns(page, full)]) + "\n"


def _turns(page: Page, full: bool) -> Iterator[str]:
    for turn in page.turns:
        if turn.prompt:
            when = times.local(turn.prompt.timestamp, f", {WHEN}") if turn.prompt.timestamp else ""
            yield f"## {turn.number}. {SPEAKERS.get(turn.prompt.type, 'You')}{when}"
            yield _prose(turn.prompt)
        yield from _steps(turn.steps, full)
        if turn.ending:
            for sub_agent in turn.ending.sub_agents if full else ():
                yield from _sub_agent(sub_agent)
            yield from _ending(turn.ending)


def _steps(steps: list[Message], full: bool) -> Iterator[str]:
    speaker = None
    calls: list[str] = []
    for step in steps:
        if step.type == "thinking" and not full:
            continue
        if calls and not step.call:
            yield "\n".join(calls)
            calls = []
        name = "Agent" if step.call else SPEAKERS.get(step.type, step.type.capitalize())
        if name != speaker:
            speaker = name
            yield f"### {_escaped(name)}"
        if not step.call:
            yield _prose(step)
        elif full:
            yield _call_line(step, step.call)
            yield from _details(step.call)
        else:
            calls.append(f"- {_call_line(step, step.call)}")
    if calls:
        yield "\n".join(calls)


def _call_line(step: Message, call: Call) -> str:
    words = [f"**{_escaped(call.tool)}**"]
    if step.text.strip():
        words.append(_code(step.text))
    if call.diffs:
        added, removed = (sum(diff.count(sign) for diff in call.diffs) for sign in "+-")
        words.append(f"(+{added} -{removed})")
    if call.success is False:
        words.append("*failed*")
    return " ".join(words)


def _details(call: Call) -> Iterator[str]:
    details = call.details
    if details and "\n" in details.command:
        yield _fenced(details.command, "sh")
    if details and details.arguments:
        yield _fenced("\n".join(f"{name}: {value}" for name, value in details.arguments.items()), "text")
    for diff in call.diffs:
        yield _fenced(_diff(diff), "diff")
    if details and details.output.strip():
        yield _fenced(details.output, "text")
    if details and details.is_cut:
        yield "*This call is cut short.*"
    if call.sub_agent:
        yield from _sub_agent(call.sub_agent)


def _diff(diff: Diff) -> str:
    lines = [f"--- {diff.path}", f"+++ {diff.moved_to or diff.path}"]
    for hunk in diff.hunks:
        lines += ["@@", *(sign + text for sign, text in hunk)]
    return "\n".join(lines)


def _sub_agent(sub_agent: SubAgent) -> Iterator[str]:
    if sub_agent.page:
        heading = f"**Sub-agent**, {count(sub_agent.messages, 'message')}"
        yield _quoted("\n\n".join([heading, *_turns(sub_agent.page, full=True)]))


def _ending(ending: Ending) -> Iterator[str]:
    facts = []
    for commit in ending.commits:
        if not commit["replaced"] and commit["evidence"] != "unconfirmed":
            facts.append(f"Commit {_escaped((commit['sha'] or '')[:10])} {_escaped(commit['subject'] or '')}".rstrip())
    for pull in ending.pull_requests:
        facts.append(f"Pull request {_code(pull['url'] or pull['number'] or '?')} {pull['action']}")
    if ending.cost_usd is not None:
        facts.append(f"Cost: about {_escaped(dollars(ending.cost_usd, ending.unpriced_requests))}")
    if facts:
        yield "\\\n".join(f"*{fact}*" for fact in facts)


def _prose(message: Message) -> str:
    """Return a message as a quotation, which ends whatever it leaves open. It keeps its Markdown if that is inert."""
    text = printable(message.text).strip("\n").rstrip()
    quoted = _quoted(text)
    if not _is_inert(quoted):
        quoted = _quoted(_fenced(text, "text"))
    return f"{quoted}\n\n*This message is cut short.*" if message.is_cut else quoted


def _is_inert(text: str) -> bool:
    """Return whether it has no HTML, no image, no link to a script and no link definition, which others could use."""
    if len(text) > LONGEST_PARSED:
        return False
    found: dict[str, object] = {}
    blocks = _PARSER.parse(text, found)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    # The parser passes over what is nested deeper than it goes.
    is_too_deep = any(block.level >= _PARSER.options["maxNesting"] - 1 for block in blocks)
    return not (found.get("references") or is_too_deep or any(map(_is_active, tokens)))


def _is_active(token: Token) -> bool:
    if token.type == "link_open":
        scheme = re.match(r"([^/?#:]*):", str(token.attrs["href"]))
        return scheme is not None and scheme[1].lower() in ACTIVE_SCHEMES
    return token.type in ("html_block", "html_inline", "image")


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def _fenced(text: str, language: str) -> str:
    text = printable(text).strip("\n")
    fence = _longer_than_any_ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _code(value: object) -> str:
    text = one_line(value)
    ticks = _longer_than_any_ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _longer_than_any_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#$~|]", r"\\\g<0>", one_line(text))
