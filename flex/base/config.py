"""The user's settings in `config.toml`. flex reads that file and never writes it."""

from __future__ import annotations

import os

from flex.base import limits
from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.base.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BACKSLASHES = r"put a path with backslashes in single quotes, as in 'C:\work\shop'"


class Config:
    """Typed look-ups by key path. A value of the wrong type is an error, never a silent default."""

    def __init__(self, home: Home) -> None:
        self.path = home.path("config.toml")
        self._values = _parse(self.path)

    def strings(self, *key: str) -> list[str] | None:
        value = self._get(key)
        if value is None:
            return None
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise self._wrong(key, 'a list of strings, such as ["a", "b"]')
        for item in value:
            # TOML reads "C:\temp" with a tab in it, and such an exclusion or limit would match nothing.
            if any(letter in item for letter in "\b\t\n\f\r") and (item[1:2] == ":" or item.startswith(("~", "%"))):
                raise FlexError(f"{self.path}: {'.'.join(key)} lists {item!r}, which is no folder", hint=BACKSLASHES)
        return value

    def string(self, *key: str) -> str | None:
        value = self._get(key)
        if value is not None and not isinstance(value, str):
            raise self._wrong(key, "a string in quotes")
        return value

    def boolean(self, *key: str) -> bool | None:
        value = self._get(key)
        if value is not None and not isinstance(value, bool):
            raise self._wrong(key, "true or false")
        return value

    def integer(self, *key: str, between: tuple[int, int]) -> int | None:
        value = self._get(key)
        if value is None:
            return None
        least, most = between
        if type(value) is not int or not least <= value <= most:
            raise self._wrong(key, f"a whole number from {least} to {most}")
        return value

    def number(self, *key: str, between: tuple[float, float]) -> float | None:
        value = self._get(key)
        if value is None:
            return None
        least, most = between
        if type(value) not in (int, float) or not least <= value <= most:
            raise self._wrong(key, f"a number from {least} to {most}")
        return float(value)

    def keys(self, *key: str) -> list[str]:
        """Return the names set in a table."""
        value = self._get(key)
        if value is not None and not isinstance(value, dict):
            raise self._wrong(key, "a table")
        return list(value or ())

    def refuse_lookalikes(self, *key: str) -> None:
        """Raise if a setting that protects the user is misspelt or in the wrong table: it would protect nothing."""
        paths: list[tuple[str, ...]] = [(name,) for name in self._values]
        if len(key) > 1:
            paths += [(top, name) for top, table in self._values.items() if isinstance(table, dict) for name in table]
        for path in paths:
            written, wanted = path[-1].lower(), key[-1]
            if path != key and written[:3] == wanted[:3]:
                import difflib

                if difflib.get_close_matches(written, [wanted], cutoff=0.8):
                    raise FlexError(
                        f"{self.path}: there is no setting {'.'.join(path)}", hint=f"did you mean {'.'.join(key)}?"
                    )

    def _get(self, key: tuple[str, ...]) -> Any | None:
        value: Any = self._values
        for depth, name in enumerate(key):
            if not isinstance(value, dict):
                raise self._wrong(key[:depth], "a table")
            if name not in value:
                return None
            value = value[name]
        return value

    def _wrong(self, key: tuple[str, ...], wanted: str) -> FlexError:
        return FlexError(f"{self.path}: {'.'.join(key)} must be {wanted}", hint="correct that setting")


def _parse(path: str) -> dict[str, Any]:
    try:
        return limits.load_toml(decode(limits.read_whole(path, limits.TOML_BYTES)))
    except (FileNotFoundError, NotADirectoryError):
        if os.path.islink(path):
            # Read as empty, it would lift the user's access limits and exclusions.
            raise FlexError(
                f"{path} is a link to {os.readlink(path)}, which does not exist",
                hint="bring that file back, or remove the link",
            ) from None
        return {}
    except OSError as error:
        raise FlexError(f"cannot read {path}: {error.strerror}", hint="make that file readable") from error
    except (limits.OverLimit, NotUtf8) as error:
        raise FlexError(f"{path} {error}", hint="correct that file") from error
    except ValueError as error:
        # Going on with defaults would drop the user's access limits and exclusions without a word.
        is_about_escape = "hex value" in str(error) or "Unescaped" in str(error)
        hint = BACKSLASHES if is_about_escape else "correct that file, saved as UTF-8"
        raise FlexError(f"{path} is not valid TOML: {error}", hint=hint) from error
