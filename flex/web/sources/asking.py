"""Every one of these services sometimes answers with an empty page that is not the end."""

from collections.abc import Callable, Sized
from typing import Any, TypeVar

from flex.net import Client, Response, Retry

Rows = TypeVar("Rows", bound=Sized)


def ask(http: Client, url: str, parse: Callable[[Response], Rows], *, promised: bool, **options: Any) -> Rows:
    """A page that was `promised` to hold something must. Any other is believed empty when it is so twice."""
    doubts = 1

    def checked(response: Response) -> Rows:
        nonlocal doubts
        rows = parse(response)
        if not len(rows) and response.status == 200 and (promised or doubts):
            doubts = 0
            raise Retry("sent an empty page before the end of its results")
        return rows

    return http.fetch(url, checked, **options)
