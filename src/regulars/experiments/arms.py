"""From a table as a user has it to arms and numbers, with a clear message for whatever is wrong."""

import math
import re
import unicodedata
from collections.abc import Collection

import polars as pl

from regulars.core.errors import InputError
from regulars.core.shell import argument
from regulars.core.text import find_column, listed

FEWEST_IDS = 20
"""A column with fewer values than this is no id, whatever its name."""
CHECKED_IDS = 100_000  # rows in which to look for a person who has several
_PERSON = re.compile(r"(?i)((customer|user|member|client|person|unique)[\W_]?)?(id|uuid|no|nr|number|key|e-?mail)?")
MOST_LEVELS = 30
_EARLIER = re.compile(r"(?i)before|baseline|histor|earlier|previous|(?<![a-z])(pre|prev|prior|past)(?![a-z])")
_ANSWERS = {**dict.fromkeys(["true", "yes", "y"], "1"), **dict.fromkeys(["false", "no", "n"], "0")}


def label(value: object) -> str:
    """An arm or group as text: 1.0 is `1`, and a blank is empty."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    whole = isinstance(value, float) and value.is_integer()
    return unicodedata.normalize("NFKC", f"{value:.0f}" if whole else str(value)).strip()


def split_rows(table: pl.DataFrame, column: str, setting: str, most: int) -> dict[str, pl.DataFrame]:
    """The other columns of the rows with each `label` in a column, in label order."""
    values, rest = table[column], table.drop(column)
    distinct = values.gather_every(len(values) // 2000 + 1).unique()  # a sample nearly always holds them all
    rows = _masks(values, distinct.head(most))
    if sum(mask.sum() for mask in rows) < len(values):
        distinct = values.unique()
        if len(distinct) > most:
            raise InputError(
                f"The --{setting} column has {len(distinct):,} different values; the limit is {most}. "
                "Name a column with a few.",
                setting=setting,
            )
        rows = _masks(values, distinct)
    masks: dict[str, pl.Series] = {}
    for name, mask in zip(map(label, distinct), rows, strict=True):
        masks[name] = masks[name] | mask if name in masks else mask
    spelled: dict[str, str] = {}
    for name in sorted(masks):
        if (first := spelled.setdefault(name.casefold().removesuffix(".0").rstrip("."), name)) != name:
            raise InputError(
                f"The --{setting} column has both {first!r} and {name!r}. Spell them alike if they are one, or more "
                "differently if they are two.",
                setting=setting,
            )
    return {name: rest.filter(masks[name]) for name in sorted(masks)}


def _masks(values: pl.Series, wanted: pl.Series) -> list[pl.Series]:
    """The rows that hold each wanted value. Polars finds them side by side."""
    equal = {str(n): pl.first().eq_missing(wanted[n : n + 1]) for n in range(len(wanted))}
    return values.to_frame().select(**equal).get_columns()


def find_control(arms: Collection[str], control: object, setting: str = "control") -> str:
    """The arm that the user means: `0`, `0.0`, `False` and `no` are alike if only one arm fits."""

    def plain(text: str) -> str:
        return _ANSWERS.get(text.casefold(), text.casefold().removesuffix(".0"))

    wanted = label(control)
    alike = [arm for arm in arms if plain(arm) == plain(wanted)]
    if wanted in arms or len(alike) == 1:
        return wanted if wanted in arms else alike[0]
    raise InputError(
        f"--{setting} names the arm {wanted!r}, but no row is in it. The arms are {listed(arms)}.", setting=setting
    )


def names_people(values: pl.Series) -> bool:
    """Whether a column's name and values say that it holds each person's id or address."""
    name = values.name.strip()
    named = name.lower() not in {"no", "nr", "number", "key", ""} and _PERSON.fullmatch(name)
    return bool(named) and not values.dtype.is_nested() and values.n_unique() > FEWEST_IDS


def refuse_repeats(table: pl.DataFrame, arm: str, others: Collection[str]) -> None:
    """Stop if one of the other columns shows that people, each kept in one arm, have several rows.

    Counted as different people, their rows would make intervals too narrow and chance gaps pass for findings.
    """
    rows = table.head(CHECKED_IDS)
    for name in others:
        if names_people(rows[name]):
            ids = rows.select(id=rows[name], arm=rows[arm]).group_by("id").agg(pl.len(), pl.col("arm").n_unique())
            repeated = ids.filter(pl.col("len") > 1)
            if len(repeated.filter(arm=1)) > max(len(ids) / 100, 0.9 * len(repeated), FEWEST_IDS / 2):
                raise InputError(
                    f"Column {name!r} repeats ids, so some people have several rows, which would count as different "
                    f"people. Add --person {argument(name)} to add up each one's rows, or remove that column if "
                    "it does not name people.",
                    setting="person",
                )


def numbers(values: pl.Series) -> pl.Series:
    """A column as numbers or Booleans, with null for a blank. Yes and no count as 1 and 0."""
    if values.dtype.is_integer() or values.dtype == pl.Boolean:
        return values
    if values.dtype.is_numeric() or values.dtype == pl.Null:
        parsed = values.cast(pl.Float64)
    elif values.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = values.cast(pl.String).str.strip_chars().str.to_lowercase().replace({**_ANSWERS, "": None})
        parsed = text.cast(pl.Float64, strict=False)
        _refuse(values, parsed.is_null() & text.is_not_null(), "is not a number")
    else:
        raise InputError(f"Column {values.name!r} holds {values.dtype} values. Name a column of numbers or yes/no.")
    if not abs(float(parsed.sum())) < 1e60:
        parsed = parsed.fill_nan(None)
        _refuse(values, parsed.abs() > 1e50, "is too large to be real")
    return parsed


def is_rate(values: pl.Series) -> bool:
    """Whether `numbers` holds only 0 and 1."""
    if values.dtype.is_integer() and values.head(999).is_between(0, 1).all():
        return {values.min(), values.max()} <= {0, 1, None}
    return values.dtype == pl.Boolean or all(((part == 0) | (part == 1)).all() for part in (values.head(999), values))


def earlier_fact(table: pl.DataFrame, name: str) -> pl.Series:
    """A column to adjust by, with its mean for blanks."""
    values = numbers(table[find_column(table.columns, name, "--adjust")]).cast(pl.Float64)
    if all(part.min() == part.max() for part in (values.head(999), values)):
        raise InputError(f"--adjust names {name!r}, which is the same for everyone. Leave it out.", setting="adjust")
    return values.fill_null(strategy="mean") if values.has_nulls() else values


def earlier_facts(table: pl.DataFrame, names: Collection[str], *, categories: bool) -> dict[str, pl.Series]:
    """`earlier_fact` by name. With `categories`, a column of a few words gives a 0 or 1 for each of them."""
    facts = {}
    for name in names:
        values = table[find_column(table.columns, name, "--adjust")]
        try:
            facts[name] = earlier_fact(table, name)
        except InputError:
            if not categories or values.dtype.is_numeric() or not 1 < values.n_unique() <= MOST_LEVELS:
                raise
            words = values.cast(pl.String).fill_null("(blank)")
            facts |= {f"{name}: {word}": (words == word).cast(pl.Float64) for word in words.unique().sort()}
    return facts


def named_as_earlier(table: pl.DataFrame, used: Collection[str]) -> list[str]:
    """The other columns of numbers whose names say that they were known before the test."""
    named = (table[name] for name in table.columns if name not in used and _EARLIER.search(name))
    return [one.name for one in named if one.dtype.is_numeric() and _varies(one.cast(pl.Float64))]


def _varies(values: pl.Series) -> bool:
    """Whether they differ and are finite, blanks and NaN aside."""
    low, high = values.min(), values.max()
    return isinstance(low, float) and isinstance(high, float) and -math.inf < low < high < math.inf


def _refuse(values: pl.Series, bad: pl.Series, why: str) -> None:
    if bad.any():
        row = bad.arg_true()[0]
        raise InputError(f"Column {values.name!r}, row {row + 1:,} of the data: {values[row]!r:.60} {why}. Correct it.")
