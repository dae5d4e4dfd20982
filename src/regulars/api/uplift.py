"""From a past campaign to an uplift folder, and from that folder to a ranked list."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from regulars.core.blocks import Block, Text
from regulars.core.display import Shown
from regulars.core.errors import InputError
from regulars.core.progress import log, working
from regulars.ingest import ReadSettings, Source, read_table
from regulars.report.document import render
from regulars.report.pages.uplift import uplift_brief, uplift_page
from regulars.store.export import write_table
from regulars.store.files import write_text
from regulars.store.folder import Folder
from regulars.uplift import Uplift, UpliftModel, UpliftSettings, fit
from regulars.uplift.settings import ModelName


class FittedUplift(Shown, Uplift):
    """What a campaign taught, and the folder in which that was saved, if any."""

    path: Path | None = None

    def blocks(self) -> list[Block]:
        saved = [Text(text=f"\nReport: {self.path / 'report.html'}")] if self.path else []
        return [*uplift_brief(self), *saved]

    def score(self, source: Source, out: str | Path | None = None, **how: Any) -> pl.DataFrame:
        """`score_uplift` with this model."""
        return score_uplift(self, source, out, **how)


def fit_uplift(
    source: Source,
    out: str | Path | None = None,
    *,
    arm: str,
    control: str | float | bool,
    outcome: str,
    model: ModelName = "stack",
    ignore: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    cost: float | None = None,
    margin: float | None = None,
    **how: Any,
) -> FittedUplift:
    """Learn whom to mail from a randomised campaign, and save the model and its report in `out` if that is given.

    `source` is a path or a Polars, pandas or Arrow table with a row per person. The rest match the flags of
    `regulars uplift fit`; `how` takes those for reading it, such as `encoding`.
    """
    ignore, keep = ([names] if isinstance(names, str) else names for names in (ignore, keep))
    roles = {"arm": arm, "control": str(control), "outcome": outcome, "ignore": ignore, "keep": keep}
    settings = UpliftSettings.checked(roles | {"model": model, "cost": cost, "margin": margin}, "the flags")
    folder = None if out is None else Folder(out, "uplift")
    if folder:
        folder.check_writable()
    table = read_table(source, ReadSettings().changed(**how), labels=(arm,))
    with working("Fitting the uplift model"):
        result = fit(table, settings)
    for name, reason in result.left_out.items():
        log.warning("Column %r is left out because %s.", name, reason)
    if folder:
        _save(result, folder, f"regulars uplift score {shlex.quote(str(out))} people.csv --out ranked.csv")
    return FittedUplift(**dict(result), path=folder.path if folder else None)


def _save(result: Uplift, folder: Folder, command: str) -> None:
    subtitle = f"A campaign of {result.people:,} people, judged on {result.settings.outcome}"
    with folder.new_build(keep_previous=False) as draft:
        result.save(draft / "uplift")
        write_text(draft / "public" / "summary.json", json.dumps(result.summary(), indent=1, allow_nan=False) + "\n")
        write_text(draft / "public" / "report.html", render(folder.path.name, subtitle, [uplift_page(result, command)]))


def score_uplift(
    fitted: str | Path | Uplift, source: Source, out: str | Path | None = None, **how: Any
) -> pl.DataFrame:
    """The rows of `source`, unchanged and in order, with an `uplift` column; also written to `out` if that is given.

    `fitted` is the result of `fit_uplift` or the folder that it wrote. Rows are scored whatever the verdict.
    """
    result = fitted if isinstance(fitted, Uplift) else Uplift.load(Folder(fitted, "uplift").current() / "uplift")
    if out is not None:
        _refuse_overwrite(source, Path(out))
    reading = ReadSettings().changed(**how)
    table = read_table(source, reading)
    scores = result.model.score(table)
    if taken := [name for name in scores.columns if name in table.columns]:
        raise InputError(f"The table already has a column {taken[0]!r}. Rename or remove it, so that it is not lost.")
    _report_unseen(result.model, table)
    if any(path.suffix.lower() != ".parquet" for path in _paths(source)):
        table = _as_written(read_table(source, reading, verbatim=True), table, result.model, out)
    scored = table.hstack(scores)
    if out is not None:
        write_table(scored, Path(out))
    log.warning("Verdict: %s. %s", result.verdict, result.advice)
    return scored


def _paths(source: Source) -> list[Path]:
    parts = source if isinstance(source, list | tuple) else [source]
    return [Path(part) for part in parts if isinstance(part, str | Path)]


def _refuse_overwrite(source: Source, out: Path) -> None:
    if out.exists() and any(path.exists() and path.samefile(out) for path in _paths(source)):
        raise InputError(f"--out names {out}, which is the file being scored. Give the result another name.")


def _as_written(cells: pl.DataFrame, typed: pl.DataFrame, model: UpliftModel, out: str | Path | None) -> pl.DataFrame:
    """The file's own spelling of every value. Outside a CSV, the features that are numbers or dates become so."""
    if out is not None and Path(out).suffix.lower() == ".csv":
        return cells
    return cells.with_columns(typed[column.name] for column in model.columns if column.ordered and column.name in typed)


def _report_unseen(model: UpliftModel, table: pl.DataFrame) -> None:
    for name in model.blank(table):
        log.warning("Column %r is blank in every row, so the scores make no use of it.", name)
    for name, share in model.unseen(table).items():
        log.warning("In column %r, %.0f%% of values were rare or absent in the campaign.", name, 100 * share)
