"""Tells whether a prompt asks to carry on another session's work. Every prompt loads this, so it does without `re`."""

from __future__ import annotations

from flex.text import hand_over
from flex.text.words import split_words

MORE = "The session to carry on. For all of it, give the flex tool: @recap ID"
WHY = "asked to carry on another session"
READ_CHARACTERS = 400
ANY_HOST, OTHER_HOST, UNSAID = "any", "other", "unsaid"
"""Who worked, if no host is named: "the last session", "the other agent", or "we"."""

_ASKS = ("carry on", "continue", "pick up", "pick it up", "pick this up", "resume", "take over", "finish", "keep going")
_FILLERS = ("the", "my", "our", "that", "s", "had", "has", "just", "cli", "code")
_ANYONE = {
    **dict.fromkeys(("last session", "previous session", "other session", "earlier session"), ANY_HOST),
    **dict.fromkeys(("other agent", "previous agent", "last agent"), OTHER_HOST),
}
_FRAMES = (
    *("where {} left", "where {} stopped", "where {} ended", "where {} got", "where {} was", "where {} ran out"),
    *("what {} was", "what {} started", "what {} began", "what {} left", "work {} was", "work {} started"),
    *("over from {}", "last {} session", "previous {} session", "{} last session"),
)
_FRAMES_AFTER_ASKING = ("{} work", "from {} session", "{} task")
_FRAMES_OF_ANYONE = ("{}", "from {}", "with {}")
_SIGNS = {"where", "what", "over", "session", "agent", "work", "task"}


class CarryOn:
    def __init__(self, who: str, topic: set[str], session_id: str | None = None) -> None:
        self.who = who
        """A host's name, or one of the three words for none."""
        self.topic = topic
        """The words that say which work, as in "where Claude left off on the parser"."""
        self.session_id = session_id
        """The session that `flex resume` hands over. Not every host can attach its recap."""


def asked_in(prompt: str) -> CarryOn | None:
    if session_id := hand_over.session_in(prompt):
        return CarryOn(ANY_HOST, set(), session_id)
    words = [word for word in split_words(prompt[:READ_CHARACTERS].lower()) if word not in _FILLERS]
    said = f" {' '.join(words)} "
    asks = [ask for ask in _ASKS if f" {ask} " in said]
    if not asks or _SIGNS.isdisjoint(words):
        return None
    for phrase, who in _phrases(asks):
        if f" {phrase} " in said:
            rest = said.partition(f" {phrase} ")[2].removeprefix("off ").split()
            is_topic = rest[:1] in (["on"], ["with"], ["about"])
            return CarryOn(who, {word for word in rest[1:6] if is_topic and len(word) > 3})
    return None


def _phrases(asks: list[str]) -> list[tuple[str, str]]:
    from flex.hosts import HOSTS

    names = dict(_ANYONE)
    for host in HOSTS.values():
        for spelling in (host.name, *host.aliases):
            names.setdefault(" ".join([word for word in split_words(spelling) if word not in _FILLERS]), host.name)
    phrases = [(frame.format(name), who) for name, who in names.items() for frame in _FRAMES]
    for ask in asks:
        phrases += [
            (f"{ask} {frame.format(name)}", who) for name, who in names.items() for frame in _FRAMES_AFTER_ASKING
        ]
        phrases += [
            (f"{ask} {frame.format(name)}", who) for name, who in _ANYONE.items() for frame in _FRAMES_OF_ANYONE
        ]
    return [*phrases, ("where we left off", UNSAID), ("where i left off", UNSAID)]
