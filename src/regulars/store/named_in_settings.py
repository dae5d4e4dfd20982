"""Erased people in a file of settings, where `guests` and a `where` may name them by a bare number."""

import re
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any

import polars as pl
import tomlkit

from regulars.history.marks import phone_keys
from regulars.store.files import write_text
from regulars.store.settings import parse_settings
from regulars.store.traces import Traces

_COLUMN, _VALUE = r"\b(?:customer|email|phone)\b", r"'(?:[^']|'')*'|(?<![\w.\-])\d+\b"
_EQUALS = r"""["`)\s]*(?:(?:as|::)\s*\w+[)\s]*)?(?:==?|!=|<>|(?:not\s+)?in\b)"""  # perhaps after a cast
_MATCHING = re.compile(rf"{_COLUMN}{_EQUALS}\s*\(?(?:[\s,]*(?:{_VALUE}))+", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:'[^']*'|\w+(?<!\band)(?<!\bor)\b|[^\w'])+", re.IGNORECASE)


def drop_from_settings(path: Path, traces: Traces) -> None:
    """Take them out of `guests`. Where a condition matches them, put a value that matches nobody."""

    def blanked(value: re.Match[str]) -> str:
        return value[0] if not _is_theirs(value[0], traces) else "''" if value[0].startswith("'") else "-1"

    before = tomlkit.dumps(document := parse_settings(path))
    for table in _tables(document):
        if isinstance(guests := table.get("guests"), list):
            for guest in [guest for guest in guests if _is_theirs(str(guest), traces)]:
                guests.remove(guest)
        if isinstance(where := table.get("where"), str):
            changed = _MATCHING.sub(lambda test: re.sub(_VALUE, blanked, test[0]), where)
            table.update({"where": changed} if changed != where else {})
    if (after := tomlkit.dumps(document)) != before:
        write_text(path, after)


def in_conditions(path: Path, traces: Traces) -> bool:
    """Whether a `where` compares a customer with one of them in any way."""
    conditions = (str(table.get("where", "")) for table in _tables(parse_settings(path)))
    clauses = (one for where in conditions for one in _CLAUSE.findall(where) if re.search(_COLUMN, one, re.IGNORECASE))
    return any(_is_theirs(value, traces) for clause in clauses for value in re.findall(_VALUE, clause))


def _is_theirs(value: str, traces: Traces) -> bool:
    text = pl.Series([value[1:-1].replace("''", "'") if value.startswith("'") else value])
    return (traces.in_ids(text) | traces.in_keys(phone_keys(text))).item()


def _tables(value: Any) -> Iterator[MutableMapping[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _tables(inner)
