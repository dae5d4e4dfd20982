"""How many people a test needs, or the smallest effect that so many can show."""

import math
from statistics import NormalDist

from regulars.core.blocks import Block, Facts, Text, show
from regulars.core.display import Shown
from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.experiments.settings import PowerSettings


class Power(Shown, Record):
    """A test's size and the effect that it would detect with the given chance."""

    people: int
    control_people: int
    arm_people: int
    """In each other arm."""
    baseline: float | None
    effect: float
    lift: float | None
    is_rate: bool
    power: float
    confidence: float

    def blocks(self) -> list[Block]:
        """The plan in a sentence, and its figures."""
        spec = ".2%" if self.is_rate else None
        change = f"of {show(self.effect)}"
        if self.baseline is not None:
            change = f"from {show(self.baseline, spec)} to {show(self.baseline + self.effect, spec)}"
        lift = "" if self.lift is None else f" ({self.lift:+.1%})"
        sentence = (
            f"With {self.people:,} people, a true change {change}{lift} is found {self.power:.0%} of the time, "
            f"at {100 * self.confidence:g}% confidence."
        )
        sizes = {"In the control": show(self.control_people), "In each other arm": show(self.arm_people)}
        return [Text(sentence), Facts(sizes)]


def plan_test(settings: PowerSettings) -> Power:
    """Solve for whichever of size and effect is not given, by the normal approximation with Bonferroni's correction."""
    if (settings.rate is None) == (settings.sd is None):
        raise InputError("Describe the metric without the change: give either --rate, or --mean and --sd.")
    if sum(value is not None for value in (settings.effect, settings.lift, settings.people)) != 1:
        raise InputError("Give one of --effect or --lift to find the people needed, or --people to find the effect.")
    baseline = settings.rate if settings.rate is not None else settings.mean
    control = settings.holdout or 1 / settings.arms
    arm = (1 - control) / (settings.arms - 1)
    if settings.people is not None:
        effect = _smallest_effect(settings, settings.people, control, arm)
        sizes = round(settings.people * control), round(settings.people * arm)
    else:
        if settings.lift is not None and not baseline:
            raise InputError(
                "--lift is a share of the mean. Give a --mean other than 0, or use --effect.", setting="lift"
            )
        given = "effect" if settings.lift is None else "lift"
        effect = settings.effect or (settings.lift or 0) * (baseline or 0)
        if abs(effect) < 1e-9 * (settings.sd or 1):
            raise InputError(
                "No test can detect a change of 0. Give the smallest change that would matter.", setting=given
            )
        if settings.rate is not None and not 0 <= settings.rate + effect <= 1:
            raise InputError(
                f"That change takes the rate to {settings.rate + effect:.0%}. Write shares as fractions: 0.1 is 10%.",
                setting=given,
            )
        people = _people_needed(settings, effect, control, arm)
        sizes = max(2, math.ceil(people * control)), max(2, math.ceil(people * arm))
    return Power(
        people=settings.people or sizes[0] + sizes[1] * (settings.arms - 1),
        control_people=sizes[0],
        arm_people=sizes[1],
        baseline=baseline,
        effect=effect,
        lift=effect / baseline if baseline else None,
        is_rate=settings.rate is not None,
        power=settings.power,
        confidence=settings.confidence,
    )


def _people_needed(settings: PowerSettings, effect: float, control: float, arm: float) -> float:
    """People in all arms, given the control's and one arm's shares of them."""
    level = (1 - settings.confidence) / (settings.metrics * (settings.arms - 1))
    if settings.rate is None:
        without = with_effect = (settings.sd or 0) ** 2 * (1 / control + 1 / arm)
    else:
        rate, changed = settings.rate, settings.rate + effect
        pooled = (rate * control + changed * arm) / (control + arm)
        without = pooled * (1 - pooled) * (1 / control + 1 / arm)
        with_effect = rate * (1 - rate) / control + changed * (1 - changed) / arm
    score = NormalDist().inv_cdf
    spread = score(1 - level / 2) * math.sqrt(without) + score(settings.power) * math.sqrt(with_effect)
    return (1 - settings.variance_removed) * (spread / effect) ** 2


def _smallest_effect(settings: PowerSettings, people: int, control: float, arm: float) -> float:
    if settings.rate is None:
        return math.sqrt(_people_needed(settings, 1, control, arm) / people)
    low, high = 0.0, 1 - settings.rate
    if _people_needed(settings, high, control, arm) > people:
        raise InputError(f"{people:,} people cannot show even a rise to 100%. Plan a larger test.", setting="people")
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _people_needed(settings, middle, control, arm) > people else (low, middle)
    return high
