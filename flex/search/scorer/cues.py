"""What a prompt gives recall to go by: its telling words, and whether it asks about something that has happened."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

READ_CHARACTERS = 1500
"""Of a long prompt, this much of each end: the request stands before or after what was pasted."""
LONG_CHARACTERS = 400
MOST_CUES = 24
EVERYDAY_WEIGHT = 0.4
PART_WEIGHT = 0.5

_EMPTY = """
a about above absolutely actually after again ago agreed ahead all almost along already alright also always am an and
another any anymore anyone anything anyway are aren around as at away awesome back basically be because been before
being below between both but by can cannot cant cheers chose cool could couldn decided definitely did didn didnt
discussed do does doesn doesnt doing don done dont down during each earlier either else enough even ever every
everything exactly few for from further get gets getting give go goes going gone good got great had hadn has hasn have
haven having he hello her here hers hey hi him his hmm how however i if im in instead into is isn isnt it its itself
just know last later let lets lgtm like ll lot may maybe me mentioned might mine more most much must my myself nah need
needed needs neither never nice no nope nor not nothing now obviously of off oh ok okay on once one only onto oops or
originally other others our ours out over own perfect perhaps please pls previously probably quite rather re really
recall remember remind said same say see seem seemed seems settled shall she should shouldn simply since so some someone
something somewhere sorry still stuff such sure talked tell than thank thanks that thats the their theirs them then
there these they thing things think this those though through thx to too ugh under until up upon us use used uses using
ve very via want wanted wants was wasn way we well went were weren what whatever whats when where whether which while
who whom whose why will with within without won wont would wouldn yeah yep yes yesterday yet you your yours yup
"""
_EVERYDAY = """
add afternoon agree answer app apply approach approve ask bad best better big bit branch break broke broken bug build
call came cancel carry case change check choose clarify clean code come commit confirm continue correct create current
day decide describe detail different easy elaborate end error evening example explain fail failure feature file finally
find fine finish first fix folder follow found full function good half handle happen help hold idea implement issue keep
kept kind large leave left line lint list little long look made main make many mean meant merge method mind minute
morning move name new next night number old open option output part pass pick place plan point possible pr prefer
problem proceed project push put question ran read ready reason redo remove repeat reply repo repository rerun rest
result retry revert review right run save second sense set short show simple skip small sound start status step stop
suggest suggestion summarise summarize summary support take talk task test third thought three time today told took tool
tried try turn two understand undo update user version wait week whole word work write written wrong wrote
"""
_LOOKING_BACK = """
agreed ago anymore chose decided discussed earlier mentioned originally previously recall remember remind settled talked
yesterday
"""
EMPTY = frozenset(_EMPTY.split())
"""Words that say nothing about a subject."""
EVERYDAY = frozenset(_EVERYDAY.split())
"""Words that any coding session has. A small history cannot show that they are common."""
LOOKING_BACK = frozenset(_LOOKING_BACK.split())
PAST = frozenset(("did", "didn", "didnt", "was", "wasn", "were", "weren", "had", "again", "already"))
"""In a question these look back. Outside one they may only tell what has just happened."""
LOOKING_BACK_PHRASES = (
    *(" last time ", " last week ", " that time ", " the other day ", " any more ", " no longer ", " used to "),
    *(" same way ", " same as ", " like before ", " as before "),
)
ASKING = frozenset(("what", "why", "how", "where", "which", "when", "who", "tell", "explain", "describe"))
PROPOSING = (
    " should we ",
    " shall we ",
    " would we ",
    " could we ",
    " can we ",
    " would it ",
    " can you ",
    " could you ",
)
"""A request in the form of a question."""
NO_SUBJECT = "the prompt names no subject"

_ENDINGS = ("ations", "ation", "ings", "ing", "ies", "ied", "ers", "er", "ed", "es", "ly", "s", "e", "y")
_EDGES = "\"'`‘’“”()[]{}<>,;:.!?*#-–—…"


class Cue:
    """A word, or a name made of several, such as a path or an identifier."""

    def __init__(self, text: str, weight: float, *, name: bool = False) -> None:
        self.text = text
        self.name = name
        self.root = text.lower() if name or not text.isascii() else root_of(text.lower())
        """What its forms begin with."""
        self.weight = weight
        """How telling it is before the history is consulted."""
        self.phrase = '"' + _spaced(text).replace('"', '""') + '"'

    def places(self, text: str, lowered: str) -> Iterator[int]:
        """Where a form of it stands in a text."""
        root, at = self.root, -1
        spare = 4 if len(root) > 4 else 0
        while (at := lowered.find(root, at + 1)) >= 0:
            if self.name or not root.isascii():
                yield at
            elif not lowered[at - 1 : at].isalpha() or _is_hump(text, at):
                end = tail = at + len(root)
                while lowered[end : end + 1].isalpha() and not _is_hump(text, end):
                    end += 1
                if end - tail <= spare or lowered[tail:end].removeprefix(root[-1]) in _ENDINGS:
                    yield at


class Cues:
    def __init__(self, prompt: str) -> None:
        if len(prompt) > 2 * READ_CHARACTERS + 1:
            prompt = f"{prompt[:READ_CHARACTERS]}\n{prompt[-READ_CHARACTERS:]}"
        self.text = prompt.encode(errors="replace").decode().replace("\0", " ").strip()
        found: dict[str, Cue] = {}
        for piece in self.text.split():
            for cue in _read(piece.strip(_EDGES)):
                if cue.root not in found or cue.weight > found[cue.root].weight:
                    found[cue.root] = cue
        self.cues = list(found.values())
        if len(self.cues) > MOST_CUES:
            self.cues = _from_both_ends(self.cues)
        self.kind = _kind(self.text)
        telling = sum([cue.weight for cue in self.cues if cue.weight > EVERYDAY_WEIGHT])
        self.is_terse = telling < 2
        self.has_subject = telling >= 2 or (
            telling >= 1 and (self.kind != "request" or any(cue.name for cue in self.cues))
        )
        """False for "yes, go on" and "fix the tests", which only the session itself can make sense of."""


def _kind(text: str) -> str:
    """`look back`, `question` or `request`. In a long prompt only the first and last lines speak for the user."""
    if len(text) > LONG_CHARACTERS:
        lines = text.splitlines()
        text = f"{lines[0][: LONG_CHARACTERS // 2]}\n{lines[-1][-LONG_CHARACTERS // 2 :]}"
    spaced = f" {' '.join(_words(text.lower()))} "
    words = spaced.replace(" was thinking ", " ").replace(" was wondering ", " ").split()
    asks = "?" in text or "？" in text or not ASKING.isdisjoint(words[:1])
    past = not PAST.isdisjoint(words)
    if (asks and past) or not LOOKING_BACK.isdisjoint(words) or any(each in spaced for each in LOOKING_BACK_PHRASES):
        return "look back"
    return "question" if past or (asks and not any(each in spaced for each in PROPOSING)) else "request"


def root_of(word: str) -> str:
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= 3 + (ending[0] in "aely") and word[-2:] != "ss":
            root = word[: -len(ending)]
            return root[:-1] if ending in ("ing", "ed") and len(root) > 3 and root[-1] == root[-2] != "s" else root
    return word


def _is_hump(text: str, at: int) -> bool:
    return text[at : at + 1].isupper() and text[at - 1 : at].islower()


def _spaced(text: str) -> str:
    if text.isascii():
        return text
    # It imports re, which costs half a Python start.
    from flex.text import fulltext

    return fulltext.spaced(text)


def _words(text: str) -> list[str]:
    return "".join([char if char.isalnum() else " " for char in text]).split()


def _read(piece: str) -> list[Cue]:
    if len(piece) > 200:
        piece = piece[:200] if not piece.isascii() else ""
    piece = piece.replace("’", "'").removesuffix("'s")
    if _spaced(piece).count(" ") > 1:
        return _unspaced(piece)
    words = [piece] if piece.isalnum() else _words(piece)
    if not all(word.islower() or word.istitle() or word.isupper() or word.isdigit() for word in words):
        parted = "".join([f" {char}" if _is_hump(piece, at) else char for at, char in enumerate(piece)])
        return _compound(piece, _words(parted))
    return _compound(piece, words)


def _compound(piece: str, words: list[str]) -> list[Cue]:
    hyphenated = "-" in piece and piece.replace("-", "").isalpha()
    is_name = len(words) > 1 and bool(piece) and "'" not in piece and not hyphenated
    cues = [Cue(piece, 1, name=True)] if is_name else []
    for word in words[-3:] if is_name else words:
        lowered = word.lower()
        if len(word) > 1 and lowered not in EMPTY:
            root = root_of(lowered)
            everyday = (word.isdigit() and len(word) < 3) or not EVERYDAY.isdisjoint(
                (lowered, root, root + "e", root + "y")
            )
            cues.append(Cue(word, (EVERYDAY_WEIGHT if everyday else 1) * (PART_WEIGHT if is_name else 1)))
    return cues


def _unspaced(piece: str) -> list[Cue]:
    """Chinese and Japanese have no spaces, so each pair of characters stands in for a word."""
    words = _words(_spaced(piece))
    pairs = [a + b for a, b in zip(words, words[1:], strict=False) if len(a + b) == 2 and not (a + b).isascii()]  # noqa: RUF007
    # Hiragana is mostly grammar.
    telling = [pair for pair in pairs if not any("\u3040" <= char <= "\u309f" for char in pair)]
    return [Cue(pair, PART_WEIGHT) for pair in telling] + _compound("", [word for word in words if len(word) > 1])


def _from_both_ends(cues: list[Cue]) -> list[Cue]:
    telling = [cue for cue in cues if cue.weight >= PART_WEIGHT]
    return telling if len(telling) <= MOST_CUES else telling[: MOST_CUES * 2 // 3] + telling[-MOST_CUES // 3 :]
