"""Models whose fields are described by their docstrings.

Pydantic's `use_attribute_docstrings` searches the stack and every loaded module for each class, which slows every
command. This reads each module once.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict


class Documented(BaseModel):
    """The text under a field is its description, in help and in the service's schema."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        for name, text in _docstrings(cls.__module__).get(cls.__qualname__, {}).items():
            if field := cls.model_fields.get(name):
                field.description = text
        if cls.__pydantic_complete__:  # its schema was built without them
            cls.model_rebuild(force=True)


@cache
def _docstrings(module: str) -> dict[str, dict[str, str]]:
    """By class and name, the text under each annotated name. A module with no source has none."""
    try:
        statements = ast.parse(inspect.getsource(sys.modules[module])).body
    except (OSError, TypeError):
        return {}
    found: dict[str, dict[str, str]] = {}
    for kind in (one for one in statements if isinstance(one, ast.ClassDef)):
        for pair in pairwise(kind.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found.setdefault(kind.name, {})[name] = inspect.cleandoc(text)
    return found
