"""Who responds, in plain words: the simple splits that best describe a model's scores."""

import numpy as np

from regulars.core.record import Record
from regulars.uplift.binned import Binned
from regulars.uplift.columns import Column

MOST = 4
SMALLEST_SHARE = 0.03


class Responders(Record):
    """A group whom the model expects to respond more than the rest."""

    who: str
    share: float
    uplift: float
    others: float


def find_responders(columns: list[Column], people: Binned, scores: np.ndarray) -> list[Responders]:
    """The best split of each column that explains at least a twentieth of the scores' variance, best first."""
    mean = scores.mean()
    shares, excesses = people.totals(np.ones(len(people))) / len(people), people.totals(scores - mean) / len(people)
    found = []
    for number, column in enumerate(columns):
        span = people.span(number)
        for bins, who in _groups(column, shares[span] > 0):
            share, excess = shares[span][bins].sum(), excesses[span][bins].sum()
            if excess > 0 and SMALLEST_SHARE <= share <= 1 - SMALLEST_SHARE:
                group = Responders(
                    who=who, share=share, uplift=mean + excess / share, others=mean - excess / (1 - share)
                )
                found.append((round(excess**2 / (share * (1 - share)), 15), column.name, group))
    best: dict[str, Responders] = {}
    for explained, name, group in sorted(found, key=lambda entry: -entry[0]):
        if explained > scores.var() / 20:
            best.setdefault(name, group)
    return list(best.values())[:MOST]


def _groups(column: Column, used: np.ndarray) -> list[tuple[np.ndarray, str]]:
    """Each group that a few words describe, as a mask over the column's bins. The simplest come first."""
    bins, name = np.arange(column.size), column.name
    if not column.ordered:
        labels = [(n, label) for n, label in enumerate(column.labels()) if used[n]]
        return [(bins == n, f"{name} is {label}") for n, label in labels] + [
            (bins != n, f"{name} is not {label}") for n, label in labels
        ]
    groups = [(bins == 0, f"{name} is blank"), (bins > 0, f"{name} is not blank")]
    below, above = ("on or before", "after") if column.kind == "date" else ("at most", "above")
    edges = list(enumerate(map(column.show, column.edges), 1))
    if column.flag:
        return [*groups, (bins == 1, f"{name} is 0"), (bins == 2, f"{name} is 1")]
    groups += [((bins > 0) & (bins <= n), f"{name} is {below} {edge}") for n, edge in edges]
    groups += [(bins > n, f"{name} is {above} {edge}") for n, edge in edges]
    return groups + [
        ((bins > n) & (bins <= m), f"{name} is {above} {low} and {below} {high}")
        for n, low in edges
        for m, high in edges[n:]
    ]
