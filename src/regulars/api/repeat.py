"""From orders or an action log to each new buyer's chance of coming back."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import polars as pl

from regulars.api.repeat_pairs import PairsFile
from regulars.core.blocks import Block, Text
from regulars.core.days import day_of
from regulars.core.display import Shown
from regulars.core.errors import InputError
from regulars.core.progress import log as notices
from regulars.ingest import ReadSettings, Source
from regulars.pipeline.engines import choose_engine
from regulars.pipeline.reading import Reading, read
from regulars.repeat.actions import Actions, Log
from regulars.repeat.cohorts import rate_intervals
from regulars.repeat.explain import dictionary
from regulars.repeat.feature_specs import FAMILIES, features_of
from regulars.repeat.features import describe_log, tally_shared
from regulars.repeat.pairs import PairQuery
from regulars.repeat.scope import Scope, scope_of
from regulars.repeat.settings import ModelName, RepeatSettings, Target, default_horizon
from regulars.repeat.study import RepeatStudy, RepeatTask, fit_repeat, nobody_new, scan_log, score, training_queries
from regulars.report.document import render
from regulars.report.pages.data import data_page
from regulars.report.pages.repeat import repeat_brief, repeat_pages
from regulars.store.export import write_table
from regulars.store.files import write_text
from regulars.store.folder import Folder
from regulars.store.settings import read_settings

RECENT = 30
SUBMISSION = "submission.csv"


class RepeatResult(Shown):
    """The scored pairs and the evidence behind them."""

    def __init__(
        self, study: RepeatStudy, pairs: pl.LazyFrame, submission: pl.DataFrame | None, path: Path | None
    ) -> None:
        self.study, self._pairs, self.submission, self.path = study, pairs, submission, path

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """A row per pair, likeliest first, with `p_repeat` and its main reasons."""
        return self._pairs.collect()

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

    def blocks(self) -> list[Block]:
        names = {"Report": "report.html", "Pairs": "pairs.csv"} | (
            {} if self.submission is None else {"Entry": SUBMISSION}
        )
        saved = "".join(f"\n{label + ':':8}{self.path / name}" for label, name in names.items()) if self.path else ""
        return [*repeat_brief(self.study), *([Text(text=saved)] if saved else [])]


class RepeatFeatures(NamedTuple):
    """The feature table, and a row of description for each of its features."""

    table: pl.DataFrame
    dictionary: pl.DataFrame


def predict_repeat(
    source: Source,
    out: str | Path | None = None,
    *,
    target: Target | None = None,
    recent: int | None = None,
    horizon: int | None = None,
    labels: Source | None = None,
    pairs: Source | None = None,
    model: ModelName = "blend",
    as_of: date | str | None = None,
    items: Source | None = None,
    customers: Source | None = None,
    spark: Any = None,
    **how: Any,
) -> RepeatResult:
    """Predict which new buyers will come back, and save the pairs and the report in `out` if that is given.

    `source` is a path, a Polars, pandas or Arrow table, or a list of them. `how` takes the fields of `ReadSettings`,
    such as `map`, `actions` and `year`. The rest match the flags of `regulars repeat`.
    """
    _check_choice("--model", model, get_args(ModelName))
    folder = None if out is None else Folder(out, "repeat")
    if folder:
        folder.check_writable()
    path = folder.path if folder else None
    given = ReadSettings().changed(**how)
    source, engine = choose_engine(source, spark, path or Path.cwd() / "repeat")
    reader = partial(
        read, source, given, path, items=items, customers=customers, as_of=as_of, engine=engine, without=()
    )
    settings = read_settings(path, "repeat", RepeatSettings) if path else RepeatSettings()
    inputs = _inputs(reader, given, target, settings.changed(recent=recent, horizon=horizon), labels, pairs)
    study, scored = _study(inputs, model)
    submission = inputs.pairs.submission(inputs.scope.target, scored.collect()) if inputs.pairs else None
    scored = scored.drop("key").sort("p_repeat", "customer", "target", descending=[True, False, False])
    if folder is None:
        return RepeatResult(study, scored.collect().lazy(), submission, None)
    _save(RepeatResult(study, scored, submission, path), scored, inputs.reading, folder)
    return RepeatResult(study, pl.read_parquet(folder.path / "pairs.parquet", glob=False).lazy(), submission, path)


def repeat_features(
    source: Source,
    *,
    target: Target | None = None,
    recent: int | None = None,
    horizon: int | None = None,
    pairs: Source | None = None,
    measures: Sequence[str] = (),
    as_of: date | str | None = None,
    items: Source | None = None,
    customers: Source | None = None,
    **how: Any,
) -> RepeatFeatures:
    """The features of `pairs`, or else of the new buyers, as they were at the end of `as_of`, in their own units.

    `measures`, such as `["clicks", "buyers"]`, saves computing the others. The rest are as for `predict_repeat`.
    """
    for measure in (measures := [measures] if isinstance(measures, str) else measures):
        _check_choice("A measure", measure, tuple(each.name for family in FAMILIES.values() for each in family))
    given = ReadSettings().changed(**how)
    reader = partial(read, source, given, items=items, customers=customers, as_of=as_of)
    inputs = _inputs(reader, given, target, RepeatSettings().changed(recent=recent, horizon=horizon), None, pairs)
    scope = replace(inputs.scope, measures=frozenset(measures))
    if not (features := features_of(scope)):
        raise InputError(
            f"This log lacks the columns for {', '.join(measures)}. Leave out `measures` to see what it has."
        )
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


def _check_choice(flag: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{flag} is {value!r}. Choose from {', '.join(choices)}.")


def _inputs(
    reader: Callable[[], Reading],
    given: ReadSettings,
    target: Target | None,
    settings: RepeatSettings,
    labels: Source | None,
    pairs: Source | None,
) -> _Inputs:
    """Read the small files first, so that a mistake in one shows before the log is read."""
    _check_choice("--target", target or "shop", get_args(Target))
    labelled = None if labels is None else PairsFile.read(labels, "--labels", given)
    listed = None if pairs is None else PairsFile.read(pairs, "--pairs", given)
    target = target or next((file.target for file in (labelled, listed) if file and file.target), None)
    orders = (reading := reader()).orders
    target = target or ("merchant" if "merchant" in orders.roles else "shop")
    horizon = settings.horizon or default_horizon((orders.as_of - orders.first_day).days + 1)
    scope = scope_of(orders, target, settings.recent or min(horizon, RECENT), horizon)
    asked = listed.pairs(target).unique(["key", "target"], keep="first", maintain_order=True) if listed else None
    known = labelled.labels(target) if labelled else None
    return _Inputs(reading, scope, known, listed, PairQuery(scope.as_of, asked))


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
        question=RepeatTask.of(scope, labelled=labelled, listed=inputs.pairs is not None),
        cohorts=found.cohorts,
        fitted=fitted,
        **totals.collect().row(0, named=True),
    )
    for warning in study.warnings():
        notices.warning(warning)
    return study, scored


def _write_scores(scorer: Callable[[Actions], pl.DataFrame], folder: Path, actions: Actions) -> Path:
    scorer(actions).write_parquet(path := folder / f"{actions.shard}.parquet", compression="lz4")
    return path


def _save(result: RepeatResult, scored: pl.LazyFrame, reading: Reading, folder: Folder) -> None:
    study, question = result.study, result.study.question
    pages = [*repeat_pages(study, reading.orders.items["name"]), data_page(reading.receipt)]
    with folder.new_build(keep_previous=False) as draft:
        public = draft / "public"
        study.save(draft / "study")
        reading.save(draft)
        write_table(scored, public / "pairs.parquet")
        write_table(pl.scan_parquet(public / "pairs.parquet", glob=False), public / "pairs.csv")
        write_table(result.features, public / "features.csv")
        write_table(result.targets, public / "targets.csv")
        if result.submission is not None:
            write_table(result.submission, public / SUBMISSION, for_excel=False)
        subtitle = f"History from {question.first_day} to {question.as_of}"
        write_text(public / "report.html", render(folder.path.name, subtitle, pages))
        stale = (
            result.submission is None and (before := folder.previous()) and (before / "public" / SUBMISSION).exists()
        )
    if stale:
        (folder.path / SUBMISSION).unlink(missing_ok=True)
    reading.remember(folder.path)
