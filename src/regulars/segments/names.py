"""Naming segments after what sets them apart, in words that are short enough for a slide."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from scipy.sparse import csr_array

EVERYONE = "All customers"
LISTED = 30
LONGEST = 22
MOST_PLACES = 4
CATEGORY_LIFT = 1.5
"""A category names a segment that buys at least this many times the shop's share of it."""
FEWEST_CATEGORIES = 8  # fewer are too broad to tell segments apart
USUAL_SHARE = 0.8
CRYPTIC_SHARE = 0.05
_WORD = r"(?:[^\W\d_]|\b[-'’]\b){3,}"
_SHORTENED = re.compile(r"(?<![\w'’])(?<!\d )[b-df-hj-np-tv-xz]{2,}\b", re.IGNORECASE)
_JOINING = {"and", "the", "with", "for", "set", "pack", "not", "all", "other", "incl", "over", "from", "small", "large"}


def is_cryptic(name: str) -> bool:
    """Whether a name is a bare number, or has a word whose vowels were dropped, as in FRZN."""
    return not any(map(str.isalpha, name)) or bool(_SHORTENED.search(name))


def as_named(items: pl.DataFrame) -> pl.DataFrame:
    """The catalogue to name segments from. If many of its names are cryptic, its categories stand in for them."""
    if items["category"].drop_nulls().n_unique() < FEWEST_CATEGORIES:
        return items
    if np.mean([is_cryptic(name) for name in _sample(items["name"])]) < CRYPTIC_SHARE:
        return items
    return items.with_columns(name=pl.coalesce("category", "name"))


def _sample(names: pl.Series) -> pl.Series:
    return names.gather_every(len(names) // 1000 + 1)


def distinctive(tastes: csr_array, names: pl.Series) -> list[list[int]]:
    """For each row of segments × items, the items that it buys more of than the shop, the most telling first.

    An item with share p of the segment's purchases and q of the shop's scores p·log(p/q), so it must be both common
    and unusual. Items of one name, such as sizes, count together, and the best seller stands for them.
    """
    family = names.rank("dense").to_numpy().astype(np.int64) - 1
    sold = tastes.sum(axis=0)
    by_sales = np.argsort(-sold, kind="stable")
    best_seller = by_sales[np.unique(family[by_sales], return_index=True)[1]]
    overall = np.bincount(family, sold) / sold.sum()
    found = []
    for segment in range(tastes.shape[0]):
        row = tastes[[segment]]
        share = np.bincount(family[row.indices], row.data / row.data.sum(), len(overall))
        more = np.flatnonzero(share > overall * 1.001)
        score = share[more] * np.log(share[more] / overall[more])
        found.append(best_seller[more[np.argsort(-score, kind="stable")[:LISTED]]].tolist())
    return found


def short_labels(favourites: pl.DataFrame, items: pl.DataFrame, own: np.ndarray, everyone: np.ndarray) -> list[str]:
    """A few words for each of a segment's favourites.

    They are its category, if the segment buys much more of that than the shop; else its name, if that is short; else
    the two words in its name that most of the other favourites share, unless most of the catalogue does too.

    Args:
        favourites: Rows of `items`, the most telling first.
        items: The catalogue.
        own: What the segment bought of each item.
        everyone: What all the segments did.
    """
    shares = items.select("category", own=own / (own.sum() or 1), everyone=everyone / everyone.sum())
    shares = shares.drop_nulls().group_by("category").sum()
    telling = shares.filter(pl.len() >= FEWEST_CATEGORIES, pl.col("own") >= CATEGORY_LIFT * pl.col("everyone"))
    usual = _usual_words(items["name"])
    phrases = [[one for one in _phrases(name) if usual.isdisjoint(one.split())] for name in favourites["name"]]

    def worth(phrase: str) -> tuple[bool, int]:
        return " " in phrase, sum(phrase in others for others in phrases)

    labels = []
    for (name, category), mine in zip(favourites["name", "category"].rows(), phrases, strict=True):
        if name == category or category in telling["category"]:
            name = category.split(" - ")[0] if category.isupper() else category
        elif len(name) > LONGEST and mine:
            name = max(reversed(mine), key=worth)  # on a tie the last, which in English is the thing itself
        labels.append(_tidy(name))
    return labels


def _usual_words(names: pl.Series) -> set[str]:
    """Those in most products' names, such as the shop's own brand."""
    sample = _sample(names)
    counts = Counter(word for name in sample for word in set(re.findall(_WORD, name.casefold())))
    return {word for word, count in counts.items() if count > USUAL_SHARE * len(sample)}


def _phrases(name: str) -> list[str]:
    """Each word, and each two that stand side by side, before any remark."""
    name = " ".join(name.casefold().split())
    name = re.split(r"[(,]| - ", name)[0] or name
    words = [one for one in re.finditer(_WORD, name) if one[0] not in _JOINING]
    together = [name[one.start() : two.end()] for one, two in pairwise(words) if two.start() - one.end() == 1]
    return [phrase for phrase in [*(one[0] for one in words), *together] if len(phrase) <= LONGEST]


def _tidy(label: str) -> str:
    label = " ".join(label.split())
    shouted = label.isupper() and not any(map(str.isdigit, label)) and len(label) > 3
    return label.capitalize() if shouted or (label.islower() and re.sub("[- '’]", "", label).isalpha()) else label


def first_unlike(labels: Sequence[str], count: int = 2) -> list[int]:
    """The places of the first labels of which none holds another. Cryptic ones come last."""
    chosen: list[int] = []
    folded = [label.casefold() for label in labels]
    for place, label in sorted(enumerate(folded), key=lambda one: is_cryptic(one[1])):
        if len(chosen) < count and not any(_holds(label, folded[n]) or _holds(folded[n], label) for n in chosen):
            chosen.append(place)
    return chosen


def _holds(text: str, part: str) -> bool:
    return f" {part} " in f" {text} "


def spelled_by(name: str, products: pl.DataFrame) -> bool:
    """Whether every word of a segment's name is still in the names or categories of some products."""
    known = " ".join(text for row in products["name", "category"].rows() for text in row if text).casefold()
    return set(re.findall(r"\w+", re.sub(r" \(\d+\)$", "", name).casefold())) <= set(re.findall(r"\w+", known))


def after_places(places: Sequence[str]) -> str:
    """The name of a segment that holds those places, the commonest first."""
    return " + ".join(places if len(places) <= MOST_PLACES else [*places[:2], f"{len(places) - 2} more"])


def name_after(labels: Sequence[str], segment: int, taken: Sequence[str]) -> str:
    """The labels, with the segment's id if that does not yet make a name of its own."""
    name = " + ".join(labels) or f"Segment {segment}"
    return f"{name} ({segment})" if name in taken else name
