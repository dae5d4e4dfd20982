"""Telling a column of people's ids from any other."""

import re

import polars as pl

FEWEST_IDS = 20
"""A column with fewer values than this is no id, whatever its name."""
_PERSON = re.compile(r"(?i)((customer|user|member|client|person|unique)[\W_]?)?(id|uuid|no|nr|number|key|e-?mail)?")


def names_people(values: pl.Series) -> bool:
    """Whether a column's name and values say that it holds each person's id or address."""
    name = values.name.strip()
    named = name.lower() not in {"no", "nr", "number", "key", ""} and _PERSON.fullmatch(name)
    return bool(named) and not values.dtype.is_nested() and values.n_unique() > FEWEST_IDS
