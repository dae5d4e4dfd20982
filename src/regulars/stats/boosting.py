"""The one place that imports LightGBM, which is slow to load and needs a system library."""

from types import ModuleType
from typing import Any

from regulars.core.errors import InputError

REPEATABLE: dict[str, Any] = {"deterministic": True, "force_col_wise": True, "seed": 0, "verbosity": -1}
"""Parameters under which equal rows give an equal model."""


def lightgbm() -> ModuleType:
    """The `lightgbm` module, or an error that names the package to install."""
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            f"LightGBM could not load the system's OpenMP library ({error}). Install it: `apt install libgomp1` on "
            "Debian or Ubuntu, `dnf install libgomp` on Fedora, `brew install libomp` on macOS, or the Visual C++ "
            "Redistributable on Windows."
        ) from None
    return lightgbm
