"""From orders or an action log to each new buyer's chance of coming back."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from regulars.core.days import day_of
from regulars.core.errors import InputError
from regulars.engine import Engine
from regulars.history.ids import among
from regulars.history.marks import NOBODY, Marks
from regulars.ingest import ReadSettings, Source
from regulars.ingest.sources.opening import paths_in
from regulars.pipeline.builds import built_folder
from regulars.pipeline.engines import choose_engine
from regulars.pipeline.pairs_file import PairsFile
from regulars.pipeline.reading import Reading, read
from regulars.repeat.actions import Actions, Log
from regulars.repeat.cohorts import rate_intervals
from regulars.repeat.explain import dictionary
from regulars.repeat.feature_specs import FAMILIES, features_of
from regulars.repeat.features import describe_log, tally_shared
from regulars.repeat.findings import PairFindings
from regulars.repeat.pairs import PairQuery
from regulars.repeat.scope import Scope, scope_of
from regulars.repeat.settings import RepeatSettings, default_horizon
from regulars.repeat.study import RepeatStudy, fit_repeat, nobody_new, scan_log, score, task_of, training_queries
from regulars.repeat.summaries import summarise_study
from regulars.requests.repeat import FeaturesRequest, PairsRequest, RepeatRequest
from regulars.store.erased import FILE as ERASED
from regulars.store.erased import erased_anywhere
from regulars.store.export import write_table
from regulars.store.files import write_text
from regulars.store.folder import Folder
from regulars.store.settings import read_settings

RECENT = 30
SUBMISSION = "submission.csv"


@dataclass(eq=False)
class RepeatScores:
    """The scored pairs and the evidence behind them."""

    study: RepeatStudy
    findings: PairFindings
    pairs: pl.DataFrame
    """A row per pair, likeliest first, with `p_repeat` and its main reasons."""
    submission: pl.DataFrame | None
    """The file of pairs to score, if one was given, with each one's `prob`."""
    path: Path | None

    @property
    def comparison(self) -> pl.DataFrame | None:
        """The backtest's scores, a row per model; None if there were too few buyers to test on."""
        return self.study.fitted.backtest.scores if self.study.fitted.backtest else None

    @property
    def features(self) -> pl.DataFrame:
        """A row per feature, with its description and its share of the explanation, largest first."""
        return self.study.fitted.explanation.features.sort("share", descending=True, maintain_order=True)

    @property
    def targets(self) -> pl.DataFrame:
        """How often the past new buyers of each merchant, brand or category came back."""
        table = rate_intervals(self.study.cohorts.by_target, self.study.cohorts.average).rename({"group": "target"})
        return table.with_columns(pl.col("verdict").replace_strict({-1: "below", 0: "unclear", 1: "above"}))


class RepeatFeatures(NamedTuple):
    """The feature table, and a row of description for each of its features."""

    table: pl.DataFrame
    dictionary: pl.DataFrame


def predict(request: RepeatRequest, report: Callable[[RepeatScores, Reading], str]) -> RepeatScores:
    """Score the pairs, and save them in the request's `out`, if it has one, with the HTML that `report` gives."""
    folder = Folder(request.out, "repeat") if request.out else None
    if folder:
        folder.check_writable()
    path = folder.path if folder else None
    source, engine = choose_engine(request.source, request.spark, path or Path.cwd() / "repeat")
    inputs = _inputs(request, source, request.labels, path, engine)
    study, scored = _study(inputs, request.model)
    submission = inputs.pairs.submission(inputs.scope.target, scored.collect()) if inputs.pairs else None
    scored = scored.drop("key").sort("p_repeat", "customer", "target", descending=[True, False, False])
    result = RepeatScores(
        study, summarise_study(study, inputs.reading.orders.items["name"]), scored.collect(), submission, path
    )
    if folder:
        _save(result, report(result, inputs.reading), inputs.reading, folder)
    return result


def feature_table(request: FeaturesRequest) -> RepeatFeatures:
    """The features of the request's pairs, or else of the new buyers."""
    measures, known = request.measures, dict.fromkeys(each.name for family in FAMILIES.values() for each in family)
    if unknown := [measure for measure in measures if measure not in known]:
        raise InputError(f"A measure is {unknown[0]!r}. Choose from {', '.join(known)}.", setting="measures")
    inputs = _inputs(request, request.source)
    scope = replace(inputs.scope, measures=frozenset(measures))
    if not (features := features_of(scope)):
        message = f"This log lacks the columns for {', '.join(measures)}. Leave out `measures` to see what it has."
        raise InputError(message, setting="measures")
    rows = describe_log(Log.of(inputs.reading.orders, scope), inputs.query)
    values = pl.from_numpy(rows.values, [feature.name for feature in features], orient="row").fill_nan(None)
    table = rows.table.select("customer", "target").hstack(values)
    return RepeatFeatures(table.sort("customer", "target"), dictionary(features))


@dataclass(frozen=True)
class _Inputs:
    reading: Reading
    scope: Scope
    labels: pl.DataFrame | None
    pairs: PairsFile | None
    query: PairQuery
    """The pairs to score."""


def _inputs(
    request: PairsRequest,
    source: Source,
    labels: Source = None,
    folder: Path | None = None,
    engine: Engine | None = None,
) -> _Inputs:
    """Read the small files first, so that a mistake in one shows before the log is read."""
    given, beside = request.narrowed(ReadSettings), {"items": request.items, "customers": request.customers}
    saved = read_settings(folder, "repeat", RepeatSettings) if folder else RepeatSettings()
    settings = saved.changed(recent=request.recent, horizon=request.horizon)
    labelled = None if labels is None else PairsFile.read(labels, "labels", given)
    listed = None if request.pairs is None else PairsFile.read(request.pairs, "pairs", given)
    erased = _erased(request, [*paths_in(request.source), *filter(None, [folder])])
    reading = read(source, given, folder, as_of=request.as_of, engine=engine, without=erased, **beside)
    orders = reading.orders
    target = request.target or next((file.target for file in (labelled, listed) if file and file.target), None)
    target = target or ("merchant" if "merchant" in orders.roles else "shop")
    horizon = settings.horizon or default_horizon((orders.as_of - orders.first_day).days + 1)
    scope = scope_of(orders, target, settings.recent or min(horizon, RECENT), horizon)
    asked = listed.pairs(target).unique(["key", "target"], keep="first", maintain_order=True) if listed else None
    known = labelled.labels(target) if labelled else None
    if erased:
        asked, known = (
            t if t is None else t.remove(pl.col("key").is_in(among(erased.among(t["key"])))) for t in (asked, known)
        )
    return _Inputs(reading, scope, known, listed, PairQuery(scope.as_of, asked))


def _erased(request: PairsRequest, paths: list[Path]) -> Marks:
    if request.shop:
        return erased_anywhere(built_folder(request.shop).path)
    homes = (home for path in paths for home in (path, *path.absolute().parents) if (home / ERASED).exists())
    return erased_anywhere(home) if (home := next(homes, None)) else NOBODY


def _study(inputs: _Inputs, model: str) -> tuple[RepeatStudy, pl.LazyFrame]:
    log, scope, labelled = Log.of(inputs.reading.orders, inputs.scope), inputs.scope, inputs.labels is not None
    queries = training_queries(scope, inputs.labels)
    found = scan_log(log, queries, inputs.query, inputs.labels)
    if not found.counts[-1]:
        raise nobody_new(scope)
    snapshots = tally_shared(log, found.wanted)
    fitted = fit_repeat(log, snapshots, queries, sum(found.counts[:-1]), model)
    scorer = partial(score, fitted, snapshots[scope.as_of], inputs.query)
    scratch = Path(tempfile.mkdtemp(dir=log.orders.engine.scratch))
    scored = pl.scan_parquet(list(log.map(partial(_write_scores, scorer, scratch), "Scoring buyers")), glob=False)
    totals = scored.select(
        pairs=pl.len(),
        expected=pl.col("p_repeat").sum().round(2),
        unseen=(~pl.col("has_history")).sum(),
        older=(pl.col("first_purchase") <= day_of(scope.as_of - scope.recent)).sum(),
    )
    study = RepeatStudy(
        question=task_of(scope, labelled=labelled, listed=inputs.pairs is not None),
        cohorts=found.cohorts,
        fitted=fitted,
        **totals.collect().row(0, named=True),
    )
    return study, scored


def _write_scores(scorer: Callable[[Actions], pl.DataFrame], folder: Path, actions: Actions) -> Path:
    scorer(actions).write_parquet(path := folder / f"{actions.shard}.parquet", compression="lz4")
    return path


def _save(result: RepeatScores, report: str, reading: Reading, folder: Folder) -> None:
    with folder.new_build(keep_previous=False) as draft:
        public = draft / "public"
        result.study.save(draft / "study")
        reading.save(draft)
        write_table(result.pairs, public / "pairs.parquet")
        write_table(result.pairs, public / "pairs.csv")
        write_table(result.features, public / "features.csv")
        write_table(result.targets, public / "targets.csv")
        if result.submission is not None:
            write_table(result.submission, public / SUBMISSION, for_excel=False)
        write_text(public / "report.html", report)
    reading.remember(folder.path)
