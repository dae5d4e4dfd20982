"""Putting new exports beside the stored ones: which source each belongs to, and which were there already."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from regulars.core.errors import InputError
from regulars.core.text import listed, plain
from regulars.history.records import GENERIC_LAYOUT, Export, History, OrderSource

_TELLING_ROLES = ("time", "order", "customer", "item", "amount", "gross", "price")


@dataclass(frozen=True)
class Addition:
    """A history whose newest exports have yet to be merged. Each is known by its place in `history.exports`."""

    history: History
    new: list[int] = field(default_factory=list)
    reread: list[int] = field(default_factory=list)
    """Those that take the place of the same file, read with other settings."""
    presumed: list[int] = field(default_factory=list)
    """Those that were put in a named source without being told to."""
    repeated: list[str] = field(default_factory=list)
    """The names of the files that were there already, and change nothing."""


def with_exports(
    history: History, exports: Sequence[Export], number: int, source: str | None = None, *, presume: bool = True
) -> Addition:
    """Add exports to a history, as import `number` and under the `source` that the user named, if they did.

    Otherwise an export joins the source of its layout. If that was named, it joins only if told to `presume` so.
    """
    stored, sources = list(history.exports), list(history.sources)
    fresh: list[Export] = []
    reread, presumed, repeated = [], [], []
    for export in exports:
        before = next((old for old in stored if export.digest and old.digest == export.digest), None)
        if source is not None:
            name = _named(source, sources)
        elif before:
            name = before.source
        else:
            name = _by_layout(export, [*stored, *fresh], sources, presume)
            presumed += [len(fresh)] * any(known.named and known.name == name for known in sources)
        if before and (before.reading, before.source) == (export.reading, name):
            repeated.append(export.name)
            continue
        if before:
            stored.remove(before)
            reread += [len(fresh)] * (before.source == name)
        added = before.added if before and before.source == name else number
        fresh.append(export.model_copy(update={"source": name, "added": added}))
    used = {export.source for export in (*stored, *fresh)}
    grown = history.having(exports=[*stored, *fresh], sources=[known for known in sources if known.name in used])
    new, reread, presumed = ([len(stored) + n for n in places] for places in (range(len(fresh)), reread, presumed))
    return Addition(grown, new, reread, presumed, repeated)


def _named(name: str, sources: list[OrderSource]) -> str:
    if known := next((source for source in sources if source.name.casefold() == name.casefold()), None):
        return known.name
    sources.append(OrderSource(name=name, named=True))
    return name


def _by_layout(export: Export, others: Sequence[Export], sources: list[OrderSource], presume: bool) -> str:
    named = {source.name for source in sources if source.named}
    alike = [other for other in reversed(others) if _same_layout(export, other)]
    if unnamed := [other.source for other in alike if other.source not in named]:
        return unnamed[0]
    choices = sorted({other.source for other in alike if presume and set(other.stores) & set(export.stores)})
    if len(choices) > 1:
        raise InputError(
            f"{export.name} could belong to any of the sources {listed(choices)}. Say which with --source NAME.",
            setting="source_name",
        )
    if choices:
        return choices[0]
    stem, taken = (
        "orders" if export.layout == GENERIC_LAYOUT else export.layout,
        {source.name.casefold() for source in sources},
    )
    name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem} {n}").casefold() not in taken)
    sources.append(OrderSource(name=name, named=False))
    return name


def _same_layout(one: Export, other: Export) -> bool:
    """Columns come and go, so a generic layout is known by those of its headers that say who bought what and when."""

    def fits(export: Export, headers: list[str]) -> bool:
        return all(plain(export.columns[role]) in headers for role in _TELLING_ROLES if role in export.columns)

    return one.layout == other.layout and (
        one.layout != GENERIC_LAYOUT or fits(one, other.headers) or fits(other, one.headers)
    )
