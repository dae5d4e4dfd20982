"""Which columns are features, and how their values fall into bins. In every column, bin 0 holds the blanks."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from regulars.core.days import day_of
from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.experiments.arms import FEWEST_IDS, names_people
from regulars.uplift.binned import Binned

STEPS, FINER = 16, 3
"""A column of numbers is cut into `STEPS` equal shares, or `FINER` times as many in a large and narrow table."""
MANY_PEOPLE = 50_000
MOST_LEVELS = 100
FEWEST_IN_LEVEL = 10
"""Rarer categories are pooled, which also keeps any one person's details out of the model and the report."""
_CODE = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)|^(phone|mobile|tel|telephone)([\W_]?(no|number))?)$|[a-z](ID|Id)$")


def as_text(values: pl.Series) -> pl.Series:
    """Values as trimmed text, with blanks as nulls and 3.0 as 3."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String).str.normalize("NFC").str.strip_chars().replace("", None)


def as_numbers(values: pl.Series) -> np.ndarray:
    """Values as floats, with dates and durations as days and blanks as NaN."""
    if values.dtype in (pl.Date, pl.Datetime):
        values = values.cast(pl.Date)
    if values.dtype == pl.Duration:
        values = values.dt.total_seconds() / 86_400
    elif values.dtype.is_temporal():
        values = values.to_physical()
    elif not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        text = as_text(values)
        values = text.cast(pl.Float64, strict=False)
        if len(bad := (values.is_null() & text.is_not_null()).arg_true()):
            raise InputError(
                f"Column {values.name!r} should hold numbers, but row {bad[0] + 1:,} of the data has "
                f"{text[bad[0]]!r:.60}. Correct it or leave it blank."
            )
    numbers = values.cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(numbers), numbers + 0.0, np.nan)  # adding zero turns -0.0 into 0.0


class Column(Record):
    """A feature. A number's bins end at its `edges`; a category's are its `levels`, then one for all others."""

    name: str
    kind: Literal["number", "date", "category"]
    edges: list[float] = []
    levels: list[str] = []
    flag: bool = False
    """Whether its only numbers are 0 and 1."""

    @property
    def ordered(self) -> bool:
        """Whether the bins run from low to high."""
        return self.kind != "category"

    @property
    def size(self) -> int:
        """The number of bins."""
        return len(self.edges) + len(self.levels) + 2

    def numbers(self, values: pl.Series) -> np.ndarray:
        """An ordered column's values."""
        if self.kind == "date" and not values.dtype.is_temporal():
            try:
                values = as_text(values).str.head(10).str.to_date("%Y-%m-%d")
            except pl.exceptions.PolarsError:
                raise InputError(
                    f"Column {self.name!r} should hold dates. Write them as YYYY-MM-DD, or give --date-order.",
                    setting="date_order",
                ) from None
        return as_numbers(values)

    def encode(self, values: pl.Series) -> np.ndarray:
        """Each value's bin. Categories match whatever their case, and unseen ones join the rare ones."""
        if self.ordered:
            numbers = self.numbers(values)
            with np.errstate(over="ignore"):  # single precision, so that a value finds its bin however it was stored
                bins = 1 + np.searchsorted(np.array(self.edges, np.float32), numbers.astype(np.float32))
            return np.where(np.isnan(numbers), 0, bins).astype(np.uint8)
        if values.dtype != pl.String:
            return self._match(values)
        exact = values.cast(pl.Enum(self.levels), strict=False).to_physical()  # several times faster than matching
        bins = (exact + 1).fill_null(0).to_numpy().astype(np.uint8)
        if exact.null_count() > values.null_count():
            rest = np.flatnonzero(bins == 0)
            bins[rest] = self._match(values.gather(rest))
        return bins

    def _match(self, values: pl.Series) -> np.ndarray:
        seen = values.drop_nulls().unique()
        if seen.is_empty():
            return np.zeros(len(values), np.uint8)
        known = {level.lower(): number for number, level in enumerate(self.levels, 1)}
        codes = [0 if text is None else known.get(text.lower(), self.size - 1) for text in as_text(seen)]
        return values.replace_strict(seen, codes, default=0, return_dtype=pl.UInt8).to_numpy()

    def show(self, value: float) -> str:
        """A value of an ordered column, for a reader."""
        if self.kind == "date":
            return str(day_of(value))
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"

    def labels(self) -> list[str]:
        """A category's bins, for a reader."""
        return ["(blank)", *self.levels, "(other)"]


def encode(columns: Sequence[Column], table: pl.DataFrame) -> Binned:
    """The table's people as bins."""
    return Binned.of([c.encode(table[c.name]) for c in columns], [c.size for c in columns], len(table))


def describe(values: pl.Series, *, vouched: bool = False) -> Column | str:
    """A column as a feature, or the reason why it is not one."""
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary):
        return "it holds neither numbers nor text"
    counts = values.rename("level").drop_nulls().value_counts()
    distinct, filled = len(counts), values.count()
    if distinct + values.has_nulls() < 2:
        return "it is the same for everyone"
    code = not vouched and bool(_CODE.search(values.name.strip()))
    serial = values.dtype.is_integer() and distinct == len(values)
    if not vouched and (serial or names_people(values)):
        return "it looks like an id"
    ordered = not code and (values.dtype.is_numeric() or values.dtype.is_temporal() or _spells_numbers(counts["level"]))
    if not (vouched or ordered) and distinct > max(filled / 2, FEWEST_IDS):
        return "it looks like an id"
    column = _ordered(values) if ordered else _category(values.name, counts)
    if column.kind == "category" and not column.levels:
        return f"none of its values is shared by {FEWEST_IN_LEVEL} people"
    if len(column.edges or column.levels) < 2 and np.ptp(column.encode(values)) == 0:
        return "it is the same for everyone"
    return column


def _spells_numbers(distinct: pl.Series) -> bool:
    """Whether text is a quantity, perhaps with a stray word that must be put right, and not a code such as 01234."""
    texts = as_text(distinct).drop_nulls()
    if len(texts) <= FEWEST_IDS or texts.str.contains(r"^(0\d|\+)").any():
        return False
    return texts.cast(pl.Float64, strict=False).null_count() <= min(3, len(texts) / 20)


def refined(columns: list[Column], table: pl.DataFrame, most_bins: int) -> list[Column]:
    """With finer bins, which place the edge of an effect better, if there are people and room enough."""
    if len(table) < MANY_PEOPLE or sum(one.size * (FINER if one.ordered else 1) for one in columns) > most_bins:
        return columns
    return [_ordered(table[one.name], FINER * STEPS) if len(one.edges) > 1 else one for one in columns]


def _ordered(values: pl.Series, steps: int = STEPS) -> Column:
    numbers, quantiles = as_numbers(values), np.r_[0.02, np.arange(1, steps) / steps, 0.98]
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(distinct) > len(quantiles) + 1:
        cuts = np.searchsorted(np.cumsum(counts), quantiles * counts.sum())
        common = np.flatnonzero(counts > counts.sum() / STEPS)  # such as zero: each gets a bin to itself
        edges = distinct[np.unique(np.r_[cuts, common, common - 1].clip(0, len(distinct) - 2))]
    else:
        edges = distinct[:-1]
    kind: Literal["date", "number"] = "date" if values.dtype in (pl.Date, pl.Datetime) else "number"
    return Column(name=values.name, kind=kind, edges=edges.tolist(), flag=np.array_equal(distinct, [0, 1]))


def _category(name: str, counts: pl.DataFrame) -> Column:
    levels = (
        counts.with_columns(as_text(counts["level"]))
        .drop_nulls()
        .sort("count", "level", descending=[True, False])
        .group_by(key=pl.col("level").str.to_lowercase())
        .agg(pl.col("level").first(), pl.col("count").sum())
        .filter(pl.col("count") >= FEWEST_IN_LEVEL)
        .sort("count", "key", descending=[True, False])
    )
    return Column(name=name, kind="category", levels=levels["level"].head(MOST_LEVELS).to_list())
