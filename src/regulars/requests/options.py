"""A request's fields as a user meets them, and the Python function that is made from them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar, get_origin, get_type_hints

from pydantic.fields import FieldInfo

from regulars.core.settings import Flag, Settings

T = TypeVar("T")


class Option(NamedTuple):
    """One field of a request."""

    keyword: str
    field: FieldInfo
    flag: Flag
    section: str | None
    """The heading that it goes under: the `section` of the class that brought it in."""

    @property
    def default(self) -> Any:
        """Its default, as `inspect.Parameter` takes it."""
        field = self.field
        return inspect.Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)

    @property
    def repeats(self) -> bool:
        """Whether it holds several values."""
        return get_origin(self.field.annotation) in (list, tuple, dict)

    @property
    def help(self) -> str:
        """Its docstring on one line. Another field is named there as its `keyword`."""
        return " ".join((self.field.description or "").split())


def options(request: type[Settings]) -> list[Option]:
    """A request's own fields, then those of each class that it builds on."""
    homes: dict[str, type] = {}
    for base in request.__mro__:
        homes |= {name: base for name in inspect.get_annotations(base) if name in request.model_fields}
    found = []
    for name, home in homes.items():
        field = request.model_fields[name]
        flag = next((mark for mark in reversed(field.metadata) if isinstance(mark, Flag)), Flag())
        found.append(Option(str(field.validation_alias or name), field, flag, vars(home).get("section")))
    return found


def verb(request: type[Settings], *positional: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Turn a function of a request into one that takes the request's fields as keywords, and documents them.

    A keyword that is None counts as not given. The result's `run` is the function as it was written.

    Args:
        request: The model. The function takes it last, after `self` if it is a method.
        positional: The keywords that may also be given by position, in order.
    """

    def decorate(run: Callable[..., T]) -> Callable[..., T]:
        written, fields = inspect.signature(run), {option.keyword: option for option in options(request)}
        before = list(written.parameters.values())[:-1]

        @wraps(run)
        def call(*values: Any, **keywords: Any) -> T:
            placed = dict(zip(positional, values[len(before) :], strict=False))
            if len(values) > len(before) + len(positional) or placed.keys() & keywords:
                signature.bind_partial(*values, **keywords)  # raises Python's own TypeError
            given = {name: value for name, value in (placed | keywords).items() if value is not None}
            return vars(call)["run"](*values[: len(before)], request.checked(given, "the keywords"))

        ordered = [fields[name] for name in dict.fromkeys([*positional, *fields])]
        call.__annotations__ = {one.keyword: one.field.annotation for one in ordered}
        hints = get_type_hints(call)  # without the bounds
        parameters = [_parameter(one, hints[one.keyword], one.keyword in positional) for one in ordered]
        signature = written.replace(parameters=[*before, *parameters])
        arguments = "".join(f"\n    {one.keyword}: {one.help}" for one in ordered)
        call.__doc__ = f"{inspect.getdoc(run)}\n\nArgs:{arguments}"
        vars(call).update(__signature__=signature, run=run)
        return call

    return decorate


def _parameter(option: Option, hint: Any, positional: bool) -> inspect.Parameter:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD if positional else inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option.keyword, kind, default=option.default, annotation=hint)
