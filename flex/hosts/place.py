"""A path as a host finds it: by its own variables, by what already exists, and by platform."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from flex.base.home import Home


class Place:
    """Candidate paths, of which the first that applies is the place.

    A candidate starts with `~`, with `$VARIABLE` (it applies when that is set), or is relative to a base: the host's
    folder or the project. A leading `?` makes it apply only if it exists; such a candidate may hold a `*`. One that
    ends in `-$VARIABLE` applies when that names a profile other than the default.
    """

    def __init__(self, *candidates: str, macos: tuple[str, ...] = (), windows: tuple[str, ...] = ()) -> None:
        self.by_platform = {"linux": candidates, "darwin": macos or candidates, "win32": windows or candidates}

    def candidates(self, platform: str) -> tuple[str, ...]:
        return self.by_platform.get(platform, self.by_platform["linux"])

    def variables(self) -> list[str]:
        """Return the names of the environment variables that move this place, on any platform."""
        candidates = [candidate for each in self.by_platform.values() for candidate in each]
        names = (candidate.partition("$")[2].partition("/")[0] for candidate in candidates)
        return list(dict.fromkeys(filter(None, names)))

    def resolve(self, home: Home, base: str = "") -> str:
        return next(self.matches(home, base))

    def matches(self, home: Home, base: str = "") -> Iterator[str]:
        """Yield every path that applies, best first."""
        for candidate in self.candidates(home.platform):
            head, _, rest = candidate.removeprefix("?").partition("/")
            if head.startswith("$"):
                named = home.env.get(head[1:], "")
                # The XDG specification has a relative value ignored.
                if not named.strip() or (head.startswith("$XDG_") and not os.path.isabs(named)):
                    continue
                start = home.expand(named)
            elif head == "~":
                start = home.user
            else:
                start, rest = base, candidate.removeprefix("?")
            stem, _, variable = rest.partition("-$")
            if variable:
                if home.env.get(variable, "").lower() in ("", "default"):
                    continue
                rest = f"{stem}-{home.env[variable]}"
            path = os.path.normpath(os.path.join(start, rest))
            if "*" in rest:
                import glob

                yield from sorted(map(os.path.normpath, glob.glob(os.path.join(glob.escape(start), rest))))
            elif not candidate.startswith("?") or os.path.exists(path):
                yield path


def application(name: str, *, windows_first: tuple[str, ...] = ()) -> Place:
    """Return a place in the folder where each platform keeps the settings of desktop applications."""
    return Place(
        f"$XDG_CONFIG_HOME/{name}",
        f"~/.config/{name}",
        macos=(f"~/Library/Application Support/{name}",),
        windows=(*windows_first, f"$APPDATA/{name}", f"~/AppData/Roaming/{name}"),
    )
