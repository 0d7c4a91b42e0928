"""Presets: `.sql` files whose header is their documentation. Each kind of cell has a folder of them.

Those in `any/` serve every kind that has none of that name. A kind's `_summary.sql` gives its own parts of `@orient`.
Those that SQL cannot answer are given by `Kind.coded_presets`.

    -- @description: One sentence.
    -- @params: path (required), limit (default: 30)
    -- @query: PART          starts a named part
    -- @query: PART if full  a part that is run only if that parameter is set (`unless`: only if it is not)
    -- @include: NAME        stands for fragments/NAME.sql beside the preset
    -- @gather: TABLE        starts a statement that runs inside each cell; later parts read all its rows in TABLE
    -- @needs: enrichments   the answer says so if they are behind

A statement cuts its rows with `LIMIT :limit`, or a smaller list with `LIMIT iif(:whole, -1, N)`, and the answer then
says so. For a list inside a value, `left_out(what, shown, total)` does that, and gives the number left out or NULL.

Values are bound, never pasted. `:caller_cwd` and `:caller_project` (a `project_root`) say where the caller works.
The user's own presets lie in `presets/` in the data folder. They cannot gather, which reads past a host's limits.
"""

from __future__ import annotations

import os

from flex.base.errors import FlexError
from flex.query import kinds
from flex.query.kinds import Coded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home

ALIASES = dict.fromkeys(("help", "info", "about", "introspect", "orientation"), "orient")


class Parameter:
    def __init__(self, declaration: str) -> None:
        name, _, rest = declaration.partition("(")
        kind, _, default = rest.strip().removesuffix(")").partition(":")
        self.name = name.strip()
        self.required = kind.strip() == "required"
        default = default.strip()
        self.default: str | float | None = default or None
        if default.isascii() and default.replace(".", "", 1).isdigit():
            self.default = float(default) if "." in default else int(default)
        elif len(default) > 1 and default[0] == default[-1] and default[0] in "'\"":
            self.default = default[1:-1]

    @property
    def is_number(self) -> bool:
        return isinstance(self.default, int | float)

    @property
    def usage(self) -> str:
        if self.required:
            return self.name.upper()
        default = "" if self.default is None else self.default
        return f"[{self.name}={default}]"


class Preset:
    def __init__(self, name: str, text: str, users_file: str | None = None, coded: Coded | None = None) -> None:
        self.name = name
        self.text = text
        self.users_file = users_file
        self.coded = coded
        self.description = self.params = self.needs = ""
        self.gathered: list[tuple[str, list[str]]] = []
        self.parts: list[tuple[str, list[str]]] = []
        """Each part's heading, and its lines."""
        lines: list[str] = []
        for line in text.split("\n"):
            tag, _, value = line.partition(":")
            if tag == "-- @description":
                self.description = value.strip()
            elif tag == "-- @params":
                self.params = value.strip()
            elif tag == "-- @needs":
                self.needs = value.strip()
            elif tag == "-- @query":
                lines = []
                self.parts.append((value.strip(), lines))
            elif tag == "-- @gather":
                lines = []
                self.gathered.append((value.strip(), lines))
            else:
                lines.append(line)
        self.parts = self.parts or [("", lines)]
        self.parameters = [Parameter(item) for item in _declarations(self.params)]

    @property
    def usage(self) -> str:
        words = [parameter.usage for parameter in self.parameters]
        return " ".join([f"@{self.name}", *words])


def _declarations(params: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    items: list[str] = []
    for piece in params.split(","):
        if items and items[-1].count("(") > items[-1].count(")"):
            items[-1] += "," + piece
        elif piece.strip():
            items.append(piece)
    return items


def names(kind: str, home: Home) -> list[str]:
    found = [*kinds.coded_presets(kind), *_files(kind), *_users_files(home)]
    return list(dict.fromkeys(found))


def load(name: str, kind: str, home: Home) -> Preset | None:
    """Return the preset of that name, if there is one.

    A built-in one comes before the user's of the same name: skills and hints rely on it.
    """
    name = name.lower().replace("_", "-")
    name = ALIASES.get(name, name)
    if coded := kinds.coded_presets(kind).get(name):
        return Preset(name, f"-- @description: {coded.description}\n-- @params: {coded.params}", coded=coded)
    if path := _files(kind).get(name):
        return Preset(name, _read(path))
    if path := _users_files(home).get(name):
        from flex.query.presets import users_file

        preset = Preset(name, users_file.read(path), path)
        users_file.check(preset)
        return preset
    return None


def load_all(kind: str, home: Home) -> tuple[list[Preset], list[str]]:
    """Return the presets that can be called, and why each of the user's other files cannot."""
    loaded, problems = [], []
    users = _users_files(home)
    for name in names(kind, home):
        try:
            preset = load(name, kind, home)
        except FlexError as error:
            problems.append(error.message)
            continue
        if preset and preset.name == name:
            loaded.append(preset)
        if preset and name in users and not preset.users_file:
            problems.append(f"{users[name]} is not used, since @{name} is built in; rename the file")
    return loaded, problems


def fragment(folder: str, name: str) -> str:
    return _read(os.path.join(folder, "fragments", f"{name}.sql"), folder)


def summary(kind: str) -> Preset | None:
    path = kinds.find(kind).path("presets", "_summary.sql")
    return Preset("orient", _read(path)) if os.path.exists(path) else None


def _files(kind: str) -> dict[str, str]:
    folders = [os.path.join(os.path.dirname(__file__), "any")]
    if kind in kinds.table():
        folders.append(kinds.find(kind).path("presets"))
    found = {
        name[:-4]: os.path.join(folder, name)
        for folder in filter(os.path.isdir, folders)
        for name in os.listdir(folder)
        if name.endswith(".sql") and not name.startswith("_")
    }
    return dict(sorted(found.items()))


def _users_files(home: Home) -> dict[str, str]:
    try:
        found = sorted(os.listdir(home.path("presets")))
    except OSError:
        return {}
    files = {}
    for file in found:
        if file.lower().endswith(".sql") and not file.startswith("."):
            name = file.lower().removesuffix(".sql").replace("_", "-").replace(" ", "-")
            files[name] = home.path("presets", file)
    return files


def _read(path: str, folder: str | None = None) -> str:
    folder = folder or os.path.dirname(path)
    with open(path, encoding="utf-8") as file:
        return "".join(
            fragment(folder, line.partition(":")[2].strip()) if line.startswith("-- @include:") else line
            for line in file
        )
