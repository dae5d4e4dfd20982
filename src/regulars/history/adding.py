"""Putting new exports beside the stored ones: which source each belongs to, and which were there already."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from regulars.core.errors import InputError
from regulars.core.text import listed
from regulars.history.records import GENERIC_LAYOUT, Export, History, OrderSource
from regulars.history.settings import ImportOptions


@dataclass(frozen=True)
class Addition:
    """A history whose newest exports have yet to be merged. Each is known by its place in `history.exports`."""

    history: History
    how: ImportOptions = field(default_factory=ImportOptions)
    new: list[int] = field(default_factory=list)
    reread: dict[int, Export] = field(default_factory=dict)
    """Those that take the place of the same file, read with other settings, and what that was."""
    repeated: list[str] = field(default_factory=list)
    """The names of the files that were there already, and change nothing."""
    same_stores: frozenset[str] = frozenset()
    """Names that have been found to be of one store. A blank stands for none."""


def with_exports(
    history: History, exports: Sequence[Export], how: ImportOptions | None = None, joins: Mapping[str, str | None] = {}
) -> Addition:
    """Add exports to a history, each under the source that the user named, or else that of its layout.

    Args:
        joins: By an export's digest, the source that its orders have shown it to be of, or None for no named one.
    """
    how, stored, sources = how or ImportOptions(), list(history.exports), list(history.sources)
    fresh: list[tuple[Export, Export | None]] = []
    repeated = []
    known, by_digest = list(stored), {old.digest: old for old in reversed(stored) if old.digest}
    for export in exports:
        before = by_digest.get(export.digest)
        name = how.source_name or (before.source if before else joins.get(export.digest))
        name = _named(name, sources) if name else _by_layout(export, known, sources, export.digest not in joins)
        if before and _is_repeat(export, name, before, history, how):
            repeated.append(export.name)
            continue
        if before:
            stored = [old for old in stored if old is not before]
            known = [*stored, *(one for one, _ in fresh)]
        reread = before if before and before.source == name and how.overlap is None else None
        facts = {"source": name, "added": reread.added if reread else history.next_import, "overlap": how.overlap}
        fresh.append((export.model_copy(update=facts), reread))
        known.append(fresh[-1][0])
        by_digest |= {export.digest: known[-1]} if export.digest else {}
    everything = [*stored, *(export for export, _ in fresh)]
    used = [source for source in sources if any(export.source == source.name for export in everything)]
    return Addition(
        history=history.having(exports=everything, sources=used),
        how=how,
        new=list(range(len(stored), len(everything))),
        reread={place: before for place, (_, before) in enumerate(fresh, len(stored)) if before},
        repeated=repeated,
    )


def _is_repeat(export: Export, source: str, before: Export, history: History, how: ImportOptions) -> bool:
    """The user's word on an overlap makes a file count again, unless that very thing was the last to be done."""
    just_done = how.overlap == before.overlap and before.added >= len(history.imports)
    return (before.reading, before.source) == (export.reading, source) and (how.overlap is None or just_done)


def _named(name: str, sources: list[OrderSource]) -> str:
    if known := next((source for source in sources if source.name.casefold() == name.casefold()), None):
        return known.name
    sources.append(OrderSource(name=name, named=True))
    return name


def _by_layout(export: Export, others: Sequence[Export], sources: list[OrderSource], may_be_named: bool) -> str:
    named = {source.name for source in sources if source.named}
    alike = []
    for other in filter(export.same_layout, reversed(others)):
        if other.source not in named:
            return other.source
        alike.append(other)
    choices = sorted({other.source for other in alike if may_be_named and set(other.stores) & set(export.stores)})
    if len(choices) > 1:
        raise InputError(
            f"{export.name} could belong to any of the sources {listed(choices)}. Say which with --source NAME.",
            setting="source_name",
        )
    if choices:
        return choices[0]
    stem = "orders" if export.layout == GENERIC_LAYOUT else export.layout
    taken = {source.name.casefold() for source in sources}
    name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem} {n}").casefold() not in taken)
    sources.append(OrderSource(name=name, named=False))
    return name
