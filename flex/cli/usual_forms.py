"""Reads the usual forms of `flex search` and `flex sessions`, since loading typer takes longer than most queries."""

from __future__ import annotations

FILTERS = ("project", "host", "since", "until")
MOST_DIGITS = 9


class Form:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.values: dict[str, str] = {}
        """By the name of their flag, without its dashes."""
        self.switches: set[str] = set()

    @property
    def filters(self) -> dict[str, str | None]:
        return {name: self.values.get(name) for name in FILTERS}

    @property
    def limit(self) -> int | None:
        return int(self.values["limit"]) if "limit" in self.values else None


def read(arguments: list[str], switches: tuple[str, ...]) -> Form | None:
    """Return what follows a command's name, or None if it asks for help or is wrong. Those are left to typer."""
    form = Form()
    rest = iter(arguments)
    for argument in rest:
        name, equals, attached = argument.removeprefix("--").partition("=")
        is_long_flag = argument.startswith("--")
        if argument == "--":
            form.words += rest
        elif is_long_flag and name in switches and not equals:
            form.switches.add(name)
        elif is_long_flag and name in (*FILTERS, "cell", "limit"):
            value = attached if equals else next(rest, None)
            if value is None or (name == "limit" and not _is_limit(value)):
                return None
            form.values[name] = value
        elif argument.startswith("-") and argument != "-" and len(argument.split()) == 1:
            return None
        else:
            form.words.append(argument)
    return form


def _is_limit(value: str) -> bool:
    return value.isascii() and value.isdigit() and len(value) <= MOST_DIGITS and int(value) > 0


def given(filters: dict[str, str | None]) -> dict[str, str]:
    """Return the filters that have a value, as text that SQLite can take."""
    return {name: as_text(value) for name, value in filters.items() if value}


def as_text(argument: str) -> str:
    """Return an argument without the bytes that are not UTF-8."""
    return argument.encode(errors="replace").decode()
