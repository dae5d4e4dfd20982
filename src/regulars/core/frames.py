"""pandas tables as Polars'. Polars' own conversion needs PyArrow, which pandas does not install."""

from datetime import timedelta, tzinfo
from typing import Any

import polars as pl


def from_pandas(table: Any) -> pl.DataFrame:
    """Its columns, without the index. Whatever pandas counts as missing is null."""
    return pl.DataFrame([_series(column).alias(str(name)) for name, column in table.items()])


def _zone_name(zone: tzinfo) -> str | None:
    """Polars knows a zone only by its name, which an offset has if it is in whole hours."""
    if (offset := zone.utcoffset(None)) is not None:
        hours = offset / timedelta(hours=1)
        return f"Etc/GMT{-hours:+z.0f}" if hours.is_integer() and -12 <= hours <= 14 else None
    return getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo's, or pytz's


def _series(column: Any) -> pl.Series:
    import pandas as pd

    kind = column.dtype
    if isinstance(column.array, pd.arrays.ArrowExtensionArray):
        return pl.Series(column)
    if isinstance(kind, pd.CategoricalDtype):
        codes = pl.Series(column.cat.codes.to_numpy()).cast(pl.Int64)
        return _series(kind.categories.to_series()).gather(codes.replace(-1, None))
    if isinstance(kind, pd.DatetimeTZDtype):
        if zone := _zone_name(kind.tz):
            return _series(column.dt.tz_convert(None)).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return _series(column.dt.tz_localize(None))
    if kind.kind in "mM":
        return pl.Series((column.dt.as_unit("ms") if column.dt.unit == "s" else column).to_numpy())
    if kind.kind in "biuf":
        if not hasattr(kind, "numpy_dtype"):
            return pl.Series(column.to_numpy(), nan_to_null=True)
        return pl.Series(column.to_numpy(kind.numpy_dtype, na_value=0)).set(pl.Series(column.isna().to_numpy()), None)
    if pd.api.types.is_object_dtype(kind):
        return pl.Series(column.to_numpy(na_value=None).tolist(), strict=False)
    return pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String)
