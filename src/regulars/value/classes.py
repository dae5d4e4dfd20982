"""Grades cut at quantiles, so that equal customers always get equal grades."""

import numpy as np
import polars as pl

CLASSES = {
    2: ["Low", "High"],
    3: ["Low", "Medium", "High"],
    4: ["Low", "Medium", "High", "Top"],
    5: ["Lowest", "Low", "Medium", "High", "Top"],
}


def cuts(values: np.ndarray, grades: int) -> list[float]:
    """The values that divide these into nearly equal groups."""
    return np.quantile(values, np.arange(1, grades) / grades, method="lower").tolist()


def grade(values: np.ndarray, edges: list[float]) -> np.ndarray:
    """From 0 up: the number of edges below each value."""
    return np.searchsorted(edges, values).astype(np.int8)


def named(name: str, codes: np.ndarray, names: list[str] | tuple[str, ...]) -> pl.Series:
    """Codes as an Enum column."""
    return pl.Series(name, names, pl.Enum(names)).gather(codes)
