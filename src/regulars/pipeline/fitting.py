"""Fitting a build's analyses, side by side where one does not need another."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module

from regulars.analysis import Analysis, Job
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.progress import working
from regulars.core.threads import side_by_side
from regulars.registry import ANALYSES

Jobs = Mapping[str, tuple[type[Analysis], Job]]
Results = dict[str, Analysis | UnsupportedError]
MOST_LINES = 1_500_000
"""With more, two analyses run at a time, since all their samples together would pass 2 GB."""


def fit_all(jobs: Jobs) -> Results:
    """Each analysis by name, fitted, or else why the orders cannot support it."""
    lanes: dict[str, dict[str, tuple[type[Analysis], Job]]] = {}
    for name, job in jobs.items():
        lanes.setdefault(ANALYSES[name].after or name, {})[name] = job
    large = any(job.orders.n_lines > MOST_LINES for _, job in jobs.values())
    with working("Learning from the orders"):
        if len(lanes) > 1:
            _load_shared_libraries()
        tasks = [partial(_fit_in_turn, lanes[name]) for name in sorted(lanes, key=lambda name: ANALYSES[name].turn)]
        parts = side_by_side(tasks, 2 if large else len(tasks), crowd=True)
    return {name: result for part in parts for name, result in part.items()}


def _load_shared_libraries() -> None:
    """Two threads that load the same circular modules can each be handed a half-made one."""
    import_module("scipy.optimize")
    from regulars.stats.boosting import lightgbm

    with suppress(InputError):  # whatever needs it says what to install
        lightgbm()


def _fit_in_turn(jobs: Jobs) -> Results:
    results: Results = {}
    for name, (kind, job) in jobs.items():
        earlier = {other: one for other, one in results.items() if isinstance(one, Analysis)}
        try:
            with working(f"Fitting {name}"):
                results[name] = kind.fit(replace(job, earlier=earlier))
        except UnsupportedError as reason:
            results[name] = reason
    return results
