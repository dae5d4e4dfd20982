"""`regulars repeat`."""

from typing import Literal

from regulars.cli.common import NO_FLAGS, ReadFlags, Spark, print_result


def repeat(
    *files: str,
    out: str,
    target: Literal["shop", "merchant", "brand", "category"] | None = None,
    recent: int | None = None,
    horizon: int | None = None,
    labels: str | None = None,
    pairs: str | None = None,
    model: Literal["blend", "logistic", "network", "lightgbm", "naive"] = "blend",
    as_of: str | None = None,
    items: str | None = None,
    customers: str | None = None,
    spark: Spark = None,
    reading: ReadFlags = NO_FLAGS,
) -> None:
    """Which new buyers will come back.

    Args:
        files: Order exports, or logs of clicks, cart additions, favourites and purchases.
        out: The folder for the pairs and the report: new, empty, or made by an earlier run.
        target: What a buyer comes back to. By default what --labels or --pairs name; else the merchant, if the file
            has merchants; else the shop.
        recent: Score the pairs that first bought in this many last days. By default 30, or the horizon if shorter.
        horizon: The days in which to come back. By default up to 90, as the history allows.
        labels: A table of customer, target and label (1 or 0): what happened after the log ends. By default labels
            are derived from earlier days of the log.
        pairs: A table of the customers and targets to score. Also writes submission.csv, in the same order.
        model: The model that scores. All are compared in the report.
        as_of: Ignore rows after this day, written as YYYY-MM-DD.
        items: A catalogue with item, name and category.
        customers: A table of customers' age and gender.
    """
    from regulars.api.repeat import predict_repeat

    result = predict_repeat(
        list(files),
        out,
        target=target,
        recent=recent,
        horizon=horizon,
        labels=labels,
        pairs=pairs,
        model=model,
        as_of=as_of,
        items=items,
        customers=customers,
        spark=spark,
        **reading.keywords(),
    )
    print_result(result)
