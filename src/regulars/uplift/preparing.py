"""A campaign's table, checked and put in an order that depends only on what it holds."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from regulars.core.errors import InputError, UnsupportedError
from regulars.core.shell import argument
from regulars.core.text import find_column
from regulars.engine.hashing import mix
from regulars.experiments.arms import find_control, names_people, numbers
from regulars.uplift import ridge
from regulars.uplift.columns import Column, as_numbers, as_text, describe, encode, refined
from regulars.uplift.settings import UpliftSettings
from regulars.uplift.trial import Trial

FEWEST_IN_ARM = 30
FEWEST_BUYERS = 20
MOST_ARMS = 20
MOST_BINS = 8000


def as_headed(settings: UpliftSettings, table: pl.DataFrame) -> UpliftSettings:
    """The settings, with each column's name spelled as in the table."""
    arm, outcome = (find_column(table.columns, getattr(settings, flag), f"--{flag}") for flag in ("arm", "outcome"))
    if arm == outcome:
        raise InputError(f"--arm and --outcome both name {arm!r}. Give each its own column.", setting="outcome")
    ignore = [find_column(table.columns, name, "--ignore") for name in settings.ignore]
    keep = [find_column(table.columns, name, "--keep") for name in settings.keep]
    return settings.changed(arm=arm, outcome=outcome, ignore=ignore, keep=keep)


def prepare(table: pl.DataFrame, settings: UpliftSettings) -> tuple[Trial, list[str], dict[str, str]]:
    """The trial, its arms' names with the control first, and the reason why each unused column was left out."""
    if table.is_empty():
        raise UnsupportedError("The table has no rows. Give a row for each person in the campaign.")
    arm, names = _arms(table[settings.arm], settings.control)
    outcome = as_numbers(numbers(table[settings.outcome]))
    _refuse_blanks(np.isnan(outcome), settings.outcome, "Write 0 for those who did not buy, or remove those rows.")
    binary = bool(((outcome == 0) | (outcome == 1)).all())
    _check_size(arm, names, outcome, binary, settings.outcome)

    unused = {settings.arm, settings.outcome, *settings.ignore}
    found = {name: describe(table[name], vouched=name in settings.keep) for name in sorted({*table.columns} - unused)}
    columns = [column for column in found.values() if isinstance(column, Column)]
    left_out = {name: reason for name, reason in found.items() if isinstance(reason, str)}
    for name in left_out:
        _refuse_repeats(table[name])
    _check_width(columns, left_out)
    columns = refined(columns, table, ridge.MOST_BINS)
    features = pl.DataFrame([table[column.name] for column in columns])
    people = encode(columns, features)
    exact = (column.numbers(features[column.name]) for column in columns if column.ordered)  # Lo's model sees these
    rows = _shuffle([arm, outcome, *people.codes], exact)
    return Trial(columns, people.take(rows), arm[rows], outcome[rows], binary, rows, features), names, left_out


def _refuse_blanks(blank: np.ndarray, name: str, remedy: str) -> None:
    if blank.any():
        raise InputError(
            f"Column {name!r} is blank in {blank.sum():,} of {len(blank):,} rows, first in row "
            f"{blank.argmax() + 1:,} of the data. {remedy}"
        )


def _refuse_repeats(values: pl.Series) -> None:
    """A person who is in two folds is not unseen in the second, and would make noise pass for a finding."""
    if names_people(values):
        ids = as_text(values).drop_nulls()
        if (repeats := len(ids) - ids.n_unique()) > len(values) / 100:
            raise InputError(
                f"In column {values.name!r}, {repeats:,} rows repeat an earlier row's id. Give one campaign, with one "
                f"row per person. If those are different people, add --ignore {argument(values.name)}.",
                setting="ignore",
            )


def _arms(values: pl.Series, control: str) -> tuple[np.ndarray, list[str]]:
    spellings: Iterable[str] = (
        [] if values.dtype.is_nested() else as_text(values.unique()).drop_nulls().sort(descending=True)
    )
    names = sorted({name.lower(): name for name in spellings}.values())
    if not 0 < len(names) <= MOST_ARMS:
        raise InputError(
            f"Column {values.name!r} has {len(names):,} different values, and a campaign has 2 to {MOST_ARMS} arms. "
            "Give --arm the column that says what each person was sent.",
            setting="arm",
        )
    arm = Column(name=values.name, kind="category", levels=names).encode(values)
    _refuse_blanks(arm == 0, values.name, "Fill in what those people were sent, or remove them.")
    control = find_control(names, control)
    if len(names) == 1:
        raise UnsupportedError(
            f"Everyone has {control!r} in column {values.name!r}, so the mailed arm is empty. "
            "Include both the people who were mailed and those who were held out."
        )
    ordered = sorted(names, key=lambda name: name != control)
    return np.array([0, *map(ordered.index, names)], np.uint8)[arm], ordered


def _check_size(arm: np.ndarray, names: list[str], outcome: np.ndarray, binary: bool, name: str) -> None:
    sizes, buyers = np.bincount(arm), np.bincount(arm, outcome > 0).astype(int)
    if not buyers.any():
        raise UnsupportedError(
            f"There are no buyers: column {name!r} is never above 0. Check --outcome, or wait for orders to come in.",
            setting="outcome",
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
            "columns of numbers). Remove some, or leave them out with --ignore.",
            setting="ignore",
        )


def _shuffle(*contents: Iterable[np.ndarray]) -> np.ndarray:
    """Sort rows by a hash of what they hold, then deal them out, so that equal rows part as any others would."""
    key = np.zeros(1, np.uint64)
    for values in (values for group in contents for values in group):
        key = mix(key ^ (values.view(np.uint64) if values.dtype == np.float64 else values))
    return np.argsort(key)[np.argsort(mix(np.arange(len(key), dtype=np.uint64)))]
