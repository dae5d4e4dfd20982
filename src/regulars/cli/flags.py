"""From a verb's request to a command: Cyclopts is given a signature with a parameter for each field."""

import inspect
import json
import pkgutil
import re
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from cyclopts import Parameter

from regulars.cli.commands import Command
from regulars.core.errors import InputError, UnfinishedError
from regulars.core.settings import flag_of
from regulars.requests.options import Option, options

_JSON = Annotated[bool, Parameter(name="--json", help="Print one JSON value.")]


def command(entry: Command) -> Callable[..., None]:
    """The function that takes a command's flags, runs it and prints its result."""
    model = pkgutil.resolve_name(f"regulars.requests.{entry.request}")
    fields = {option.keyword: option for option in options(model) if not option.flag.hidden}
    spelled = {keyword: _names(option)[-1].rstrip(".") for keyword, option in fields.items()}

    def run(*arguments: Any, as_json: bool = False, **flags: Any) -> None:
        no_files = {name: () for name, option in fields.items() if option.field.is_required()}
        given = no_files | signature.bind(*arguments, **flags).arguments
        values = {name: _value(fields[name], words) for name, words in given.items()}
        request = model.checked(values, "the flags", lambda keyword: spelled.get(keyword, keyword))
        target = pkgutil.resolve_name(f"regulars.{entry.run}")
        try:
            result = getattr(target, "run", target)(request)
        except UnfinishedError as error:
            _print(error.result, as_json)
            raise
        except InputError as error:
            if as_json and hasattr(error, "as_json"):
                _print(error, as_json)
            raise _with_flag(error, spelled.get(error.setting or "", "")) from None
        if result is not None:
            _print(result, as_json)

    parameters = [_parameter(option, spelled) for option in fields.values()]
    if entry.json:
        parameters.append(inspect.Parameter("as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_JSON))
    signature = inspect.Signature(sorted(parameters, key=lambda parameter: parameter.kind))
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _with_flag(error: InputError, flag: str) -> InputError:
    """The error, led by the flag that it is about if it does not name that setting already."""
    if not flag.startswith("-") or flag.lstrip("-") in str(error).replace("_", "-"):
        return error
    return InputError(f"{flag}: {error}", setting=error.setting)


def _print(result: Any, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.as_json(), allow_nan=False))
        return
    from rich.console import Console

    result.print_to(Console(width=None if sys.stdout.isatty() else 160))


def _names(option: Option) -> list[str]:
    return option.flag.names.split() or [flag_of(option.keyword)]


def _parameter(option: Option, spelled: dict[str, str]) -> inspect.Parameter:
    names, empty = _names(option), inspect.Parameter.empty
    flags = [name for name in names if name.startswith("-")]
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD if flags else inspect.Parameter.POSITIONAL_ONLY
    default = empty if option.flag.required else None if option.default in ([], (), {}) else option.default
    if flags == names:
        kind = inspect.Parameter.KEYWORD_ONLY
    elif names[0].endswith("..."):
        kind, default = inspect.Parameter.VAR_POSITIONAL, empty
    words = re.sub(r"`(\w+)`", lambda name: spelled.get(name[1], name[0]), option.help)
    how = Parameter(
        name=flags or names[0].rstrip("."),
        help=words + " May be repeated." * option.repeats,
        group=option.section or ("Parameters" if flags else "Arguments"),
        metavar=option.flag.form,
    )
    word = _word_type(option.field.annotation)
    hint = list[word] if option.repeats else word  # type: ignore[valid-type]
    hint = hint | None if default is None else hint
    return inspect.Parameter(option.keyword, kind, default=default, annotation=Annotated[hint, how])


def _word_type(hint: Any) -> Any:
    """The type of one word on the command line. Whatever Cyclopts does not convert, the request does."""
    if get_origin(hint) in (Annotated, Union, UnionType, list, tuple):
        return _word_type(next(part for part in get_args(hint) if part is not NoneType))
    return hint if hint in (bool, int, float, Path) or get_origin(hint) is Literal else str


def _value(option: Option, words: Any) -> Any:
    """What was typed, as the request takes it: `NAME=VALUE` words make a dict, and `TABLE.NAME=VALUE` ones tables."""
    hint = option.field.annotation
    if get_origin(hint) is not dict:
        return list(words) if isinstance(words, tuple) else words
    if bad := [word for word in words if "=" not in word]:
        message = f"{_names(option)[0]} got {bad[0]!r}. Write it as {option.flag.form}."
        raise InputError(message, setting=option.keyword)
    pairs = dict(word.split("=", 1) for word in words)
    return _tables(pairs) if get_origin(get_args(hint)[1]) is dict else pairs


def _tables(assignments: dict[str, str]) -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {}
    for path, text in assignments.items():
        table, _, name = path.partition(".")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text  # a bare word
        tables.setdefault(table, {})[name] = value
    return tables
