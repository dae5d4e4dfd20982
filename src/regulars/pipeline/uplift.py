"""From a past campaign to an uplift folder, and from that folder to a ranked list."""

import json
from collections.abc import Callable
from pathlib import Path

import polars as pl

from regulars.campaigns.learning import load_model
from regulars.core.errors import InputError
from regulars.core.progress import log, working
from regulars.ingest import ReadSettings, read_table
from regulars.ingest.sources.opening import paths_in
from regulars.requests.tables import FitUpliftRequest, ScoreUpliftRequest
from regulars.store.export import write_table
from regulars.store.files import write_text
from regulars.store.folder import Folder
from regulars.uplift import Uplift, UpliftModel, UpliftSettings, fit


def fit_and_save(request: FitUpliftRequest, report: Callable[[Uplift, Path], str]) -> Uplift:
    """Fit a model, and save it in the request's `out`, if it has one, with the HTML that `report` gives."""
    folder = Folder(request.out, "uplift") if request.out else None
    if folder:
        folder.check_writable()
    table = read_table(request.source, request.narrowed(ReadSettings), labels=(request.arm,))
    with working("Fitting the uplift model"):
        result = fit(table, request.narrowed(UpliftSettings))
    for name, reason in result.left_out.items():
        log.warning("Column %r is left out because %s.", name, reason)
    if folder:
        with folder.new_build(keep_previous=False) as draft:
            result.save(draft / "uplift")
            summary = json.dumps(result.summary(), indent=1, allow_nan=False)
            write_text(draft / "public" / "summary.json", summary + "\n")
            write_text(draft / "public" / "report.html", report(result, folder.path))
    return result


def score_table(request: ScoreUpliftRequest) -> pl.DataFrame:
    """The rows of the request's table with their scores, also written to its `out` if it has one."""
    fitted, source, out, reading = request.fitted, request.source, request.out, request.narrowed(ReadSettings)
    result = fitted if isinstance(fitted, Uplift) else load_model(Folder(fitted, "uplift"))
    if out and out.exists() and any(path.exists() and path.samefile(out) for path in paths_in(source)):
        message = f"--out names {out}, which is the file being scored. Give the result another name."
        raise InputError(message, setting="out")
    table = read_table(source, reading)
    scores = result.model.score(table)
    if taken := [name for name in scores.columns if name in table.columns]:
        raise InputError(f"The table already has a column {taken[0]!r}. Rename or remove it, so that it is not lost.")
    _report_unseen(result.model, table)
    if any(path.suffix.lower() != ".parquet" for path in paths_in(source)):
        table = _as_written(read_table(source, reading, verbatim=True), table, result.model, out)
    scored = table.hstack(scores)
    if out is not None:
        write_table(scored, out)
    log.warning("Verdict: %s. %s", result.verdict, result.advice)
    return scored


def _as_written(cells: pl.DataFrame, typed: pl.DataFrame, model: UpliftModel, out: Path | None) -> pl.DataFrame:
    """The file's own spelling of every value. Outside a CSV, the features that are numbers or dates become so."""
    if out is not None and out.suffix.lower() == ".csv":
        return cells
    return cells.with_columns(typed[column.name] for column in model.columns if column.ordered and column.name in typed)


def _report_unseen(model: UpliftModel, table: pl.DataFrame) -> None:
    for name in model.blank(table):
        log.warning("Column %r is blank in every row, so the scores make no use of it.", name)
    for name, share in model.unseen(table).items():
        log.warning("In column %r, %.0f%% of values were rare or absent in the campaign.", name, 100 * share)
