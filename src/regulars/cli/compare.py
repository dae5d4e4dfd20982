"""`regulars compare` and `regulars power`."""

from typing import Literal

from regulars.cli.common import Json, pairs, print_json, print_result


def compare(
    file: str,
    /,
    *,
    arm: str,
    control: str,
    metric: list[str],
    split: list[str] | None = None,
    adjust: list[str] | None = None,
    by: str | None = None,
    person: str | None = None,
    lower_is_better: list[str] | None = None,
    blanks: Literal["zero", "drop"] | None = None,
    confidence: float = 0.95,
    always_valid: bool = False,
    planned: int | None = None,
    encoding: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    json: Json = False,
) -> None:
    """Analyse an A/B test.

    Args:
        file: A row per person assigned, whether or not they bought.
        arm: The column that names each person's arm.
        control: Its value for the arm that the others are compared with.
        metric: A column of numbers or yes/no, or TOP/BOTTOM for a ratio such as spend/orders. May be repeated.
        split: ARM=SHARE as planned, to check the arms' sizes. May be repeated.
        adjust: A column known before the test, such as earlier spend, to narrow the intervals. May be repeated.
        by: A column to break the results down by, such as the channel.
        person: An id column, if a person may have several rows. Their metrics are added up.
        lower_is_better: A metric that should fall, such as refunds. May be repeated.
        blanks: Whether a blank metric means nothing was bought, or is unknown.
        confidence: The level of the intervals and verdicts.
        always_valid: For a test still running: results stay valid however often you look.
        planned: With --always-valid, the people in an arm and the control at which intervals are tightest (10,000).
        encoding: The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        decimal: The decimal mark, where 1.234 could be read either way.
    """
    from regulars.api.compare import compare

    result = compare(
        file,
        arm=arm,
        control=control,
        metric=metric,
        split=pairs(split, "--split"),
        adjust=adjust or (),
        by=by,
        person=person,
        lower_is_better=lower_is_better or (),
        blanks=blanks,
        confidence=confidence,
        always_valid=always_valid,
        planned=planned,
        encoding=encoding,
        decimal=decimal,
    )
    print_json(result.model_dump()) if json else print_result(result)


def power(
    file: str | None = None,
    /,
    *,
    metric: str | None = None,
    adjust: list[str] | None = None,
    rate: float | None = None,
    mean: float | None = None,
    sd: float | None = None,
    effect: float | None = None,
    lift: float | None = None,
    people: int | None = None,
    holdout: float | None = None,
    arms: int = 2,
    metrics: int = 1,
    power: float = 0.8,
    confidence: float = 0.95,
    encoding: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    json: Json = False,
) -> None:
    """How many people a test needs, or the smallest effect that so many can show.

    Args:
        file: A row per person from an earlier period, in place of --rate or --mean and --sd.
        metric: The file's column to measure.
        adjust: A column of the file that the analysis will adjust by. May be repeated.
        rate: The share who buy without the change, such as 0.05.
        mean: The metric per person without the change.
        sd: Its standard deviation.
        effect: The difference to detect, in the metric's units.
        lift: The difference to detect, as a share of the rate or mean, such as 0.1.
        people: The people available, to find the smallest effect instead.
        holdout: The control's share of the people. By default the arms are equal.
        arms: The number of arms, the control included.
        metrics: The number of metrics that will be compared.
        power: The chance of finding a true effect of that size.
        confidence: The level of the analysis.
        encoding: The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        decimal: The decimal mark, where 1.234 could be read either way.
    """
    from regulars.api import compare

    result = compare.power(
        file,
        metric=metric,
        adjust=adjust or (),
        rate=rate,
        mean=mean,
        sd=sd,
        effect=effect,
        lift=lift,
        people=people,
        holdout=holdout,
        arms=arms,
        metrics=metrics,
        power=power,
        confidence=confidence,
        encoding=encoding,
        decimal=decimal,
    )
    print_json(result.model_dump()) if json else print_result(result)
