"""Replacing a file so that a reader sees the old one or the new, never a part."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter

from flex.base.system import files


def write_whole(path: str, pieces: Iterable[bytes], mode: int = 0o600, *, durable: bool = True) -> None:
    """Replace a file with these pieces.

    Only one process may do so at a time. The draft always has the same name, so the next write clears up after a kill.
    """
    draft = f"{path}.part"
    with suppress(FileNotFoundError):
        os.unlink(draft)
    with replacing(path, draft, mode, durable=durable) as file:
        file.writelines(pieces)


@contextmanager
def replacing(path: str, draft: str, mode: int = 0o600, *, durable: bool = True) -> Iterator[BufferedWriter]:
    """Yield the new file `draft`, which becomes `path` if the block ends well. `durable` waits for the disk first."""
    file = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    try:
        with file:
            yield file
            if durable:
                file.flush()
                files.sync(file.fileno())
        files.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
