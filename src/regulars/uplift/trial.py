"""A campaign's table, checked and put in an order that depends only on what it holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import polars as pl

from regulars.core.errors import InputError, UnsupportedError
from regulars.engine.hashing import mix
from regulars.uplift.binned import Binned
from regulars.uplift.columns import Column, as_numbers, as_text, describe, encode
from regulars.uplift.settings import UpliftSettings

FOLDS = 5
FEWEST_IN_ARM = 30
FEWEST_BUYERS = 20
MOST_ARMS = 20
MOST_BINS = 8000
_ANSWERS = {"yes": 1.0, "y": 1.0, "true": 1.0, "1": 1.0, "no": 0.0, "n": 0.0, "false": 0.0, "0": 0.0}


@dataclass(frozen=True)
class Trial:
    """People in a shuffled order, with their features, arm (0 is the control) and outcome."""

    columns: list[Column]
    people: Binned
    arm: np.ndarray
    outcome: np.ndarray
    binary: bool
    rows: np.ndarray
    """Each person's row in `table`."""
    table: pl.DataFrame

    def __len__(self) -> int:
        return len(self.arm)

    def take(self, which: np.ndarray) -> "Trial":
        """The people for whom `which` is true."""
        at = np.flatnonzero(which)
        people = self.people.take(at)
        return Trial(self.columns, people, self.arm[at], self.outcome[at], self.binary, self.rows[at], self.table)

    @property
    def mailed(self) -> np.ndarray:
        """Whether each person was sent anything."""
        return self.arm > 0

    def features(self) -> pl.DataFrame:
        """These people's features, as the user gave them."""
        return self.table[self.rows]

    def position(self) -> np.ndarray:
        """Each person's place in their arm, from 0 to 1. Cutting it gives random parts with equal shares of arms."""
        place = np.empty(len(self))
        for arm in (self.mailed, ~self.mailed):
            place[arm] = (np.arange(arm.sum()) + 0.5) / arm.sum()
        return place

    def folds(self) -> np.ndarray:
        """Each person's fold."""
        return (self.position() * FOLDS).astype(np.int8)


def prepare(table: pl.DataFrame, settings: UpliftSettings) -> tuple[Trial, list[str], dict[str, str]]:
    """The trial, its arms' names with the control first, and the reason why each unused column was left out."""
    for flag in ("arm", "outcome"):
        _require(table, [getattr(settings, flag)], flag)
    for flag in ("ignore", "keep"):
        _require(table, getattr(settings, flag), flag)
    if settings.arm == settings.outcome:
        raise InputError(f"--arm and --outcome both name {settings.arm!r}. Give each its own column.")
    if table.is_empty():
        raise UnsupportedError("The table has no rows. Give a row for each person in the campaign.")
    arm, names = _arms(table[settings.arm], settings.control)
    outcome = _outcome(table[settings.outcome])
    binary = bool(((outcome == 0) | (outcome == 1)).all())
    _check_size(arm, names, outcome, binary, settings.outcome)

    unused = {settings.arm, settings.outcome, *settings.ignore}
    found = {name: describe(table[name], vouched=name in settings.keep) for name in sorted({*table.columns} - unused)}
    columns = [column for column in found.values() if isinstance(column, Column)]
    left_out = {name: reason for name, reason in found.items() if isinstance(reason, str)}
    _check_width(columns, left_out)
    features = table.select(table[column.name] for column in columns)
    people = encode(columns, features)
    numbers = (column.numbers(features[column.name]) for column in columns if column.ordered)
    rows = _shuffle([arm, outcome, *people.codes], numbers if settings.model != "stack" else [])
    return Trial(columns, people.take(rows), arm[rows], outcome[rows], binary, rows, features), names, left_out


def _require(table: pl.DataFrame, names: Iterable[str], flag: str) -> None:
    for name in names:
        if name not in table.columns:
            close = get_close_matches(name, table.columns, 1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"Choose from {_listed(table.columns, 30)}."
            raise InputError(f"--{flag} names {name!r}, which is not a column. {remedy}")


def _listed(names: list[str], most: int) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:most]) + (", ..." if len(names) > most else "")


def _refuse_blanks(blank: np.ndarray, name: str, remedy: str) -> None:
    if blank.any():
        raise InputError(
            f"Column {name!r} is blank in {blank.sum():,} of {len(blank):,} rows, first in row "
            f"{blank.argmax() + 1:,}. {remedy}"
        )


def _arms(values: pl.Series, control: str) -> tuple[np.ndarray, list[str]]:
    spellings = as_text(values.unique()).drop_nulls().sort(descending=True)
    names = sorted({name.lower(): name for name in spellings}.values())
    if len(names) > MOST_ARMS:
        raise InputError(
            f"Column {values.name!r} has {len(names):,} different values, and a campaign may have {MOST_ARMS} arms. "
            "Give --arm the column that says what each person was sent."
        )
    arm = Column(name=values.name, kind="category", levels=names).encode(values)
    _refuse_blanks(arm == 0, values.name, "Fill in what those people were sent, or remove them.")
    wanted = control.strip().lower()
    matches = [name for name in names if name.lower() == wanted] or [name for name in names if _same(name, wanted)]
    if len(matches) != 1:
        raise InputError(
            f"Nobody has {control!r} in column {values.name!r}, so the control arm is empty. "
            f"Give --control one of {_listed(names, MOST_ARMS)}."
        )
    if len(names) == 1:
        raise UnsupportedError(
            f"Everyone has {names[0]!r} in column {values.name!r}, so the mailed arm is empty. "
            "Include both the people who were mailed and those who were held out."
        )
    ordered = sorted(names, key=lambda name: name != matches[0])
    return np.array([0, *map(ordered.index, names)], np.uint8)[arm], ordered


def _same(name: str, wanted: str) -> bool:
    """Whether two spellings mean one value, as 0, 0.0 and false do."""
    name, wanted = (text.lower().removesuffix(".0") for text in (name, wanted))
    return _ANSWERS.get(name, name) == _ANSWERS.get(wanted, wanted)


def _outcome(values: pl.Series) -> np.ndarray:
    if values.dtype.is_temporal() or values.dtype.is_nested():
        raise InputError(f"Column {values.name!r} holds {values.dtype}. Give --outcome a column of 0 and 1, or money.")
    if not values.dtype.is_numeric():
        words = as_text(values).str.to_lowercase()
        if words.drop_nulls().is_in(list(_ANSWERS)).all():
            values = words.replace_strict(_ANSWERS, default=None, return_dtype=pl.Float64)
    outcome = as_numbers(values)
    _refuse_blanks(np.isnan(outcome), values.name, "Write 0 for those who did not buy, or remove those rows.")
    return outcome


def _check_size(arm: np.ndarray, names: list[str], outcome: np.ndarray, binary: bool, name: str) -> None:
    sizes, buyers = np.bincount(arm), np.bincount(arm, outcome > 0).astype(int)
    if not buyers.any():
        raise UnsupportedError(
            f"There are no buyers: column {name!r} is never above 0. Check --outcome, or wait for orders to come in."
        )
    if np.ptp(outcome) == 0:
        raise UnsupportedError(
            f"Column {name!r} is {outcome[0]:g} for everyone. Include the people who did not buy, with a 0."
        )
    if sizes.min() < FEWEST_IN_ARM:
        raise UnsupportedError(
            f"Arm {names[sizes.argmin()]!r} has {sizes.min()} people, and learning whom to mail takes at least "
            f"{FEWEST_IN_ARM} in each arm. Use a larger campaign, or remove that arm."
        )
    for who, counts in {"bought": buyers, "did not buy": sizes - buyers if binary else sizes}.items():
        if (fewest := counts[0] + counts[1:].min()) < FEWEST_BUYERS:
            raise UnsupportedError(
                f"Only {fewest} people {who} in arms {names[0]!r} and {names[1 + counts[1:].argmin()]!r}, and "
                f"learning whom to mail takes at least {FEWEST_BUYERS}. Use a larger campaign or another outcome."
            )


def _check_width(columns: list[Column], left_out: dict[str, str]) -> None:
    if not columns:
        reasons = "".join(f" {name!r} is left out because {reason}." for name, reason in left_out.items())
        raise UnsupportedError(
            f"No column tells people apart.{reasons} Add what was known of each person before the campaign, "
            "or use `regulars compare` for the average effect."
        )
    if (bins := sum(column.size for column in columns)) > MOST_BINS:
        raise InputError(
            f"The {len(columns):,} features fall into {bins:,} bins, and the limit is {MOST_BINS:,} (about 400 "
            "columns of numbers). Remove some, or leave them out with --ignore."
        )


def _shuffle(*contents: Iterable[np.ndarray]) -> np.ndarray:
    """Sort rows by a hash of what they hold, then deal them out, so that equal rows part as any others would."""
    key = np.zeros(1, np.uint64)
    for values in (values for group in contents for values in group):
        key = mix(key ^ (values.view(np.uint64) if values.dtype == np.float64 else values))
    return np.argsort(key)[np.argsort(mix(np.arange(len(key), dtype=np.uint64)))]
