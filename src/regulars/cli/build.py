"""`regulars build`."""

import tomllib
from typing import Any

from regulars.cli.common import NO_FLAGS, ReadFlags, Spark, pairs, print_result


def build(
    *files: str,
    out: str,
    only: str | None = None,
    segments: int | None = None,
    horizon: int | None = None,
    as_of: str | None = None,
    items: str | None = None,
    customers: str | None = None,
    set: list[str] | None = None,
    title: str | None = None,
    xlsx: bool = False,
    spark: Spark = None,
    reading: ReadFlags = NO_FLAGS,
) -> None:
    """From orders to segments, forecasts, offers and a report.

    Args:
        files: Order exports, folders of them, or a database URL that ends in ?table=NAME or ?query=SQL.
        out: The shop folder: new, empty, or made by an earlier build.
        only: The parts to build, from segments,value,repeat,offers.
        segments: The number of segments. By default the data chooses.
        horizon: The days to forecast. By default the longest that the history can backtest.
        as_of: Ignore rows after this day, written as YYYY-MM-DD.
        items: A catalogue with item, name, category, price and cost.
        customers: A table of customers' addresses, consent and attributes.
        set: TABLE.NAME=VALUE, a setting of regulars.toml for this run. May be repeated.
        title: The report's title. By default the folder's name.
        xlsx: Also write customers.xlsx, in which Excel keeps ids such as 0017 as text.
    """
    from regulars.api.build import build

    shop = build(
        list(files),
        out,
        only=only,
        segments=segments,
        horizon=horizon,
        as_of=as_of,
        items=items,
        customers=customers,
        settings=_tables(set),
        title=title,
        xlsx=xlsx,
        spark=spark,
        **reading.keywords(),
    )
    print_result(shop)


def _tables(assignments: list[str] | None) -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {}
    for path, text in (pairs(assignments, "--set") or {}).items():
        table, _, name = path.partition(".")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text  # a bare word
        tables.setdefault(table, {})[name] = value
    return tables
