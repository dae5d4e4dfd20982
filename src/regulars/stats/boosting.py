"""The one place that trains LightGBM models. It is slow to load and needs a system library."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from regulars.core.errors import InputError
from regulars.core.process import without
from regulars.core.threads import cores

_REPEATABLE: dict[str, Any] = {"deterministic": True, "force_col_wise": True, "seed": 0, "verbosity": -1}
"""Parameters under which equal rows give an equal model."""
_DENSE: dict[str, Any] = {"enable_bundle": False, "is_enable_sparse": False}
"""For an array, in which a search for sparse features costs more than it saves."""
_CELLS_A_THREAD = 5_000_000  # with fewer, threads spend longer meeting than working


class Sample(NamedTuple):
    """Rows × features, dense or sparse; each row's outcome; and any offset to its score, and weight."""

    data: Any
    label: np.ndarray
    init_score: np.ndarray | None = None
    weight: np.ndarray | None = None


class Target(NamedTuple):
    """One of several things to learn from the same rows: its own parameters, outcomes and offsets."""

    parameters: dict[str, Any]
    label: np.ndarray
    init_score: np.ndarray


def train_booster(
    parameters: dict[str, Any],
    rounds: int,
    train: Sample,
    check: Sample | None = None,
    patience: int = 10,
    categories: Sequence[int] = (),
) -> Any:
    """A `lightgbm.Booster` that is the same whenever the rows are.

    Args:
        parameters: LightGBM's.
        rounds: The most trees to grow, for each output.
        train: The rows to learn from.
        check: Rows on which to stop early, keeping the best round.
        patience: The rounds without a gain on `check` that end the training.
        categories: The features whose values are codes without an order.
    """
    library, parameters = lightgbm(), _defaults(train.data) | parameters
    rows = library.Dataset(**train._asdict(), params=parameters, categorical_feature=list(categories))
    if check is None:
        return library.train(parameters, rows, rounds)
    checks, stop = [rows.create_valid(**check._asdict())], library.early_stopping(patience, verbose=False)
    return library.train(parameters, rows, rounds, valid_sets=checks, callbacks=[stop])


def train_boosters(parameters: dict[str, Any], rounds: int, data: np.ndarray, targets: Sequence[Target]) -> list[Any]:
    """What `train_booster` gives for each target. The rows are binned once, which takes as long as 50 small trees."""
    library, parameters = lightgbm(), _defaults(data) | parameters
    rows = library.Dataset(data, params=parameters)
    return [
        library.train(parameters | own, rows.set_label(label).set_init_score(offset), rounds)
        for own, label, offset in targets
    ]


def _defaults(data: Any) -> dict[str, Any]:
    threads = int(np.clip(data.size // _CELLS_A_THREAD, 1, cores()))
    return _REPEATABLE | (_DENSE if isinstance(data, np.ndarray) else {}) | {"num_threads": threads}


def lightgbm() -> ModuleType:
    """The `lightgbm` module, or an error that names the package to install."""
    try:
        with without("sklearn", "pandas"):  # they take a second to load, and only arrays are passed
            import lightgbm
    except OSError as error:
        raise InputError(
            f"LightGBM could not load the system's OpenMP library ({error}). Install it: `apt install libgomp1` on "
            "Debian or Ubuntu, `dnf install libgomp` on Fedora, `brew install libomp` on macOS, or the Visual C++ "
            "Redistributable on Windows."
        ) from None
    return lightgbm
