"""Larsen's weight of evidence and net information value, as the thesis uses them to choose variables."""

from itertools import pairwise

import numpy as np
import polars as pl

from regulars.core.record import Record
from regulars.uplift.columns import Column
from regulars.uplift.trial import Trial


class Information(Record):
    """What one variable says about buying (IV) and about uplift (NIV)."""

    variable: str
    bins: pl.DataFrame
    """`bin`, `people`, `woe`, `woe_mailed`, `woe_control`, `nwoe` and `nwoe_validation`."""
    iv: float
    niv: float
    penalty: float

    @property
    def pniv(self) -> float:
        """NIV, less the penalty for differing between the training and validation sets."""
        return self.niv - self.penalty


def rank_variables(train: Trial, valid: Trial) -> list[Information]:
    """Every feature's information values, highest PNIV first."""
    found = [_information(number, train, valid) for number in range(len(train.columns))]
    return sorted(found, key=lambda entry: -entry.pniv)


def _information(number: int, train: Trial, valid: Trial) -> Information:
    """With a, b the bin's shares of mailed buyers and non-buyers and c, d the control's, its weight is 10(ad − bc)."""
    column = train.columns[number]
    if column.ordered:
        values = [column.numbers(part.table[column.name].gather(part.rows)) for part in (train, valid)]
        labels, codes = _decile_bins(column, values)
    else:
        labels, codes = column.labels(), [part.people.codes[number] for part in (train, valid)]
    counts, checks = (_counts(part, bins, len(labels)) for part, bins in zip((train, valid), codes, strict=True))
    (d, c), (b, a) = _shares(counts)
    pooled = _shares(counts.sum(axis=0))
    woe, (control, mailed), (control_check, mailed_check) = _woe(counts.sum(axis=0)), _woe(counts), _woe(checks)
    nwoe, nwoe_check, checked = mailed - control, mailed_check - control_check, checks.sum(axis=(0, 1)) > 0
    weight = 10 * (a * d - b * c)
    table = pl.DataFrame(
        {
            "bin": labels,
            "people": counts.sum(axis=(0, 1)),
            "woe": woe,
            "woe_mailed": mailed,
            "woe_control": control,
            "nwoe": nwoe,
            "nwoe_validation": pl.Series(np.where(checked, nwoe_check, np.nan), nan_to_null=True),
        }
    )
    return Information(
        variable=column.name,
        bins=table.filter(pl.col("people") > 0),
        iv=(pooled[1] - pooled[0]) @ woe,
        niv=weight @ nwoe,
        penalty=np.abs(weight * (nwoe - nwoe_check))[checked].sum(),
    )


def _decile_bins(column: Column, parts: list[np.ndarray]) -> tuple[list[str], list[np.ndarray]]:
    """Cut at the first part's distinct deciles (R's type 3), closed on the left; a lone cut is closed on the right."""
    known = parts[0][~np.isnan(parts[0])]
    cuts = np.unique(np.quantile(known, np.arange(1, 10) / 10, method="closest_observation")) if len(known) else known
    lone = len(cuts) == 1 and cuts[0] < known.max()
    shown = [column.show(cut) for cut in cuts]
    if lone:
        labels = [f"≤ {shown[0]}", f"> {shown[0]}"]
    elif shown:
        labels = [f"< {shown[0]}", *(f"{low} to < {high}" for low, high in pairwise(shown)), f"≥ {shown[-1]}"]
    else:
        labels = ["any"]
    codes = [np.where(np.isnan(x), 0, 1 + np.searchsorted(cuts, x, "left" if lone else "right")) for x in parts]
    return ["(blank)", *labels], codes


def _counts(part: Trial, bins: np.ndarray, size: int) -> np.ndarray:
    """People by arm, outcome and bin."""
    cell = 2 * part.mailed + part.outcome.astype(int)
    return np.bincount(cell * size + bins, minlength=4 * size).reshape(2, 2, size)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True).clip(1)


def _woe(counts: np.ndarray) -> np.ndarray:
    """The log of a bin's share of buyers over its share of non-buyers; 0 where either is empty."""
    others, buyers = np.moveaxis(_shares(counts), -2, 0)
    return np.log(np.divide(buyers, others, out=np.ones_like(buyers), where=buyers * others > 0))
