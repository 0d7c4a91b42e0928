"""Takes the values of a command line that need no converting, so that typer need not import pydantic.

That import costs more than most commands do. Any other value, and so every wrong one, is still typer's to judge.
"""

from typing import Any

from typer.core import TyperArgument, TyperOption

MOST_DIGITS = 9


class PlainFirst:
    """Stands in for a parameter's converter, and asks typer's own only about a value that is not plain."""

    def __init__(self, param: TyperArgument | TyperOption) -> None:
        self._typers_converter = param.get_runtime_param

    def coerce(self, value: Any, param: TyperArgument | TyperOption, ctx: Any) -> Any:
        takes_several = param.multiple or param.nargs == -1
        if value is None:
            return () if takes_several else None
        wanted = param.type_descriptor.validation_annotation
        declared = param.type_descriptor.parameter_info
        if declared.parser is None:
            if wanted is str and _is_text(value):
                return value
            if wanted == list[str] and isinstance(value, list | tuple) and all(map(_is_text, value)):
                return list(value)
            if wanted is int and _is_number_within(str(value), declared.min, declared.max):
                return int(value)
            if _is_text(value) and not takes_several and _is_among(value, param.type_descriptor.choices):
                return value
        return self._typers_converter().coerce(value, param=param, ctx=ctx)


def take_plain_values(param: Any) -> None:
    converter = PlainFirst(param)
    param.get_runtime_param = lambda: converter


def _is_text(value: object) -> bool:
    # A subclass, such as a sentence that starts with a dash, has its own way to become text.
    return type(value) is str


def _is_among(value: str, choices: tuple[object, ...] | None) -> bool:
    return value in filter(_is_text, choices or ())


def _is_number_within(text: str, least: float | None, most: float | None) -> bool:
    if not (text.isascii() and text.isdigit() and len(text) <= MOST_DIGITS):
        return False
    number = int(text)
    return (least is None or number >= least) and (most is None or number <= most)
