"""A shop's segments: groups with ids and names that last from build to build."""

import zlib
from collections.abc import Mapping
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.history import Shard
from regulars.segments.grouping import Grouping, fit_grouping
from regulars.segments.names import (
    EVERYONE,
    after_places,
    as_named,
    distinctive,
    first_unlike,
    name_after,
    short_labels,
    spelled_by,
)
from regulars.segments.places import Places
from regulars.segments.settings import SegmentSettings
from regulars.segments.spectral import UNPLACED, by_cluster


class Segment(Record):
    """One group, as the shop knows it."""

    id: int
    name: str
    named_after: list[str]
    """Item ids, so that the name follows the catalogue."""
    favourites: list[str]
    """The names of the products or categories that set it apart."""
    carried_over: bool
    alias: str | None = None
    """Shown in place of `name`: the shop's own name for it, or else its places."""

    @property
    def shown(self) -> str:
        """Its name in tables and reports."""
        return self.alias or self.name


class Segments(Record):
    """The fitted model."""

    grouping: Grouping
    items: pl.DataFrame
    """The `item` id of each column."""
    segments: list[Segment]
    """In the order of the grouping's labels."""
    last_id: int
    """The highest id ever given, so that none is used again for a different segment."""
    checksum: int
    """Of the matrix fitted on, so that building the same orders again changes nothing."""
    follows: str | None = None
    """An attribute, such as the market, from which nearly every customer's segment follows."""

    def score(self, shard: Shard) -> pl.DataFrame:
        """`segment` and `segment_name` for each of the shard's customers."""
        return self.key()[self.grouping.labels(purchases(shard, self.grouping.settings))]

    def key(self) -> pl.DataFrame:
        """`segment` and `segment_name` for each label."""
        rows = [(segment.id, segment.shown) for segment in self.segments]
        return pl.DataFrame(rows, ["segment", "segment_name"], orient="row")

    def renamed(self, names: Mapping[str, str], places: Places | None) -> Self:
        """With the `names` that the shop gave by id, and for the rest the `places` that the segments follow."""
        segments = [
            one.model_copy(update={"alias": places and after_places(places.values[n])})
            for n, one in enumerate(self.segments)
        ]
        return self.model_copy(update={"segments": segments, "follows": places and places.attribute}).aliased(names)

    def aliased(self, names: Mapping[str, str]) -> Self:
        """With those names, by id. The other segments keep theirs."""
        segments = [one.model_copy(update={"alias": names.get(str(one.id), one.alias)}) for one in self.segments]
        shown = [segment.shown.casefold() for segment in segments]
        if twice := [name for name in names.values() if shown.count(name.casefold()) > 1]:
            raise InputError(
                f"Two segments would be named {twice[0]!r}. Give one another name.", setting="name_segment"
            )
        return self.model_copy(update={"segments": segments})


def units_bought(shard: Shard) -> csr_array:
    """Customers × items: units ordered, before returns."""
    lines = shard.lines.select("item", "quantity", "purchase", row=pl.Series(shard.rows))
    lines = lines.filter("purchase", pl.col("row") >= 0, pl.col("item").is_not_null(), pl.col("quantity") > 0)
    cells = lines["row"].to_numpy(), lines["item"].to_numpy()
    return csr_array((lines["quantity"].to_numpy(), cells), shape=(len(shard.customers), shard.n_items))


def purchases(shard: Shard, settings: SegmentSettings) -> csr_array:
    """The matrix that is clustered."""
    return units_bought(shard) if settings.weighting == "plain" else shard.bought


def fit_segments(
    sample: Shard, items: pl.DataFrame, settings: SegmentSettings, previous: Segments | None = None
) -> Segments:
    """Group the sample's customers and name the groups. One that persists from `previous` keeps its id and name."""
    bought = purchases(sample, settings)
    checksum = zlib.crc32(np.r_[bought.indptr, bought.indices, bought.data].astype("<f8"))
    earlier = _earlier_labels(previous, sample, items["item"]) if previous else None
    if not previous or previous.grouping.settings != settings:
        grouping = fit_grouping(bought, settings)
    elif previous.checksum == checksum and previous.items["item"].equals(items["item"]):
        grouping = previous.grouping
    else:
        grouping = fit_grouping(bought, settings, earlier=earlier)
    labels, count = grouping.model.labels(bought), grouping.model.count
    tastes = by_cluster(sample.bought.log1p(), labels, count)
    named = as_named(items)
    telling = distinctive(tastes, named["name"])
    predecessors = _predecessors(previous.segments, earlier, labels, count) if previous and earlier is not None else {}

    sizes = np.bincount(grouping.completed(labels), minlength=count)
    last_id = previous.last_id if previous else 0
    made: dict[int, Segment] = {}
    for label in sorted(range(count), key=lambda label: (label not in predecessors, -sizes[label])):
        favourites, before = named[telling[label]], predecessors.get(label)
        last_id += before is None
        number = before.id if before else last_id
        namesakes, words = _earlier_name(before, favourites, named)
        if not words:
            namesakes = favourites if namesakes.is_empty() else namesakes
            words = short_labels(namesakes, named, tastes[[label]].toarray()[0], tastes.sum(axis=0))
            namesakes, words = namesakes[places := first_unlike(words)], [words[place] for place in places]
        name = name_after(words, number, [segment.name for segment in made.values()])
        made[label] = Segment(
            id=number,
            name=name if count > 1 else EVERYONE,
            named_after=namesakes["item"].to_list(),
            favourites=favourites["name"].head(5).to_list(),
            carried_over=before is not None,
        )
    segments = [made[label] for label in range(count)]
    return Segments(
        grouping=grouping, items=items.select("item"), segments=segments, last_id=last_id, checksum=checksum
    )


def _earlier_name(
    before: Segment | None, favourites: pl.DataFrame, items: pl.DataFrame
) -> tuple[pl.DataFrame, list[str]]:
    """The products behind a segment's old name while any still sets it apart, and that name if it still fits."""
    old = pl.DataFrame({"item": before.named_after if before else []}, {"item": pl.String})
    old = old.join(items, on="item", maintain_order="left").unique("name", keep="first", maintain_order=True)
    if not before or not set(old["name"]) & set(favourites["name"]):
        return old.clear(), []
    return old, [before.name] * spelled_by(before.name, old)


def _earlier_labels(previous: Segments, sample: Shard, items: pl.Series) -> np.ndarray:
    """Where the previous model would put the customers today. Products are matched by id."""
    columns = previous.items.with_row_index("then").join(items.to_frame().with_row_index("now"), on="item")
    cells = columns["now"].to_numpy(), columns["then"].to_numpy()
    as_then = csr_array((np.ones(len(columns), np.float32), cells), shape=(len(items), len(previous.items)))
    return previous.grouping.model.labels(purchases(sample, previous.grouping.settings) @ as_then)


def _predecessors(before: list[Segment], earlier: np.ndarray, labels: np.ndarray, count: int) -> dict[int, Segment]:
    """Each label's earlier segment, if any: most customers of each belong to the other."""
    if (count == 1) != (len(before) == 1):
        return {}
    both, placed = np.zeros((count, len(before))), (labels != UNPLACED) & (earlier != UNPLACED)
    np.add.at(both, (labels[placed], earlier[placed]), 1)
    mutual = (2 * both > both.sum(axis=0)) & (2 * both > both.sum(axis=1, keepdims=True))
    return {int(now): before[then] for now, then in np.argwhere(mutual)}
