"""The default model: five simple learners of uplift, weighed by how they do on people they have not seen."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from regulars.core.record import Record
from regulars.core.threads import side_by_side
from regulars.uplift.binned import Binned
from regulars.uplift.evidence import Ranking, effects_of
from regulars.uplift.pockets import CELLS, Pockets
from regulars.uplift.ridge import Additive, Basis, fit_effect, fit_response, mean_of, screen, slope_of
from regulars.uplift.trees import ObliviousTrees, boost
from regulars.uplift.trial import FOLDS, Trial

PRIOR = {
    "Ridge on the relative scale": 0.55,
    "Ridge on the additive scale": 0.1,
    "Boosted trees": 0.15,
    "Two-model difference": 0.1,
    "One relative effect for all": 0.1,
}
"""The members, and the weights that they get until the data says otherwise."""
PRIOR_SPREAD = 0.25
LARGE = 250_000
"""Above this many people, the backtest's own unseen folds are enough to set the weights."""


class BaseLearners(Record):
    """The stack's learners, fitted to one set of people."""

    used: list[int]
    """The columns that the learners read."""
    binary: bool
    ceiling: float
    response: Additive
    """What a person does, averaged over both arms."""
    relative: Additive
    additive: Additive
    trees: ObliviousTrees
    mailed: Additive
    held_out: Additive
    ratio: float
    average: float
    pockets: Pockets | None = None
    """Further columns, made from those that are used."""

    def _expected(self, people: Binned, model: Additive | None = None) -> np.ndarray:
        """Each person's chance of buying, or their spend."""
        return mean_of((model or self.response).predict(people), self.binary).clip(max=self.ceiling)

    def predict(self, people: Binned) -> np.ndarray:
        """A row of uplifts for each member, in the order of `PRIOR`, and a last row of expected outcomes."""
        people = people.only(self.used)
        people = self.pockets.added_to(people) if self.pockets else people
        expected = self._expected(people)
        slope = slope_of(expected, self.binary)
        return np.array(
            [
                slope * self.relative.predict(people),
                self.additive.predict(people),
                slope * self.ratio + self.trees.predict(people),
                self._expected(people, self.mailed) - self._expected(people, self.held_out),
                slope * self.ratio,
                expected,
            ]
        )


class Stack(Record):
    """A constant plus the members' weighted predictions."""

    members: BaseLearners
    weights: np.ndarray
    constant: float

    def predict(self, people: Binned) -> np.ndarray:
        """Each person's uplift."""
        rows = zip(self.weights, self.members.predict(people), strict=True)
        uplift = self.constant + np.sum([weight * row for weight, row in rows], axis=0)
        return uplift.clip(-1, 1) if self.members.binary else uplift


def fit_members(trial: Trial) -> BaseLearners:
    """Fit every learner."""
    mailed, binary, dose = trial.mailed, trial.binary, trial.mailed - trial.mailed.mean()
    outcome = trial.outcome if binary else _winsorised(trial.outcome)
    ceiling = max(outcome.max(), 1.0 if binary else 1e-9)
    used = screen(trial.columns, trial.people, [outcome, effects_of(mailed, outcome)])
    columns, people = [trial.columns[number] for number in used], trial.people.only(used)
    basis = Basis.of(columns, people)
    response = fit_response(basis, outcome, binary)
    expected = mean_of(basis.scores(response), binary).clip(max=ceiling)
    if pockets := Pockets.find(columns, people, outcome - expected, slope_of(expected, binary)):
        columns, people = [*columns, *[CELLS] * len(pockets.asked)], pockets.added_to(people)
        basis = Basis.of(columns, people)
        start = np.pad(response, (0, 1 + len(basis.group) - len(response)))
        response = fit_response(basis, outcome, binary, start)
        expected = mean_of(basis.scores(response), binary).clip(max=ceiling)
    slope, residual = slope_of(expected, binary), outcome - expected
    precision = 1 / (slope + 0.1 * slope.mean())
    ratio = (precision * dose * slope) @ residual / (precision @ (dose * slope) ** 2)
    sides = np.flatnonzero(mailed), np.flatnonzero(~mailed)
    arms = [basis.model(fit_response(basis.take(at), outcome[at], binary, response)) for at in sides]
    return BaseLearners(
        used=used,
        binary=binary,
        ceiling=ceiling,
        response=basis.model(response),
        relative=fit_effect(basis, residual, dose * slope, precision),
        additive=fit_effect(basis, residual, dose, np.ones(len(trial))),
        trees=boost(columns, people, residual / dose - ratio * slope, dose**2),
        mailed=arms[0],
        held_out=arms[1],
        ratio=ratio,
        pockets=pockets,
        average=dose @ (trial.outcome - expected) / (dose @ dose),
    )


def _winsorised(money: np.ndarray) -> np.ndarray:
    """Money with the largest 1% of amounts capped, so that one huge order cannot steer the model."""
    amounts = np.abs(money[money != 0])
    cap = np.quantile(amounts, 0.99, method="lower") if len(amounts) else 0.0
    return money.clip(-cap, cap)


@dataclass(frozen=True)
class _HeldOutFold:
    """The members' predictions for a fold that they were not fitted to."""

    fold: Trial
    predictions: np.ndarray

    def signal(self) -> tuple[np.ndarray, np.ndarray]:
        """The predictions less their means, and the noisy measure of each person's uplift that they should match."""
        outcome = self.fold.outcome if self.fold.binary else _winsorised(self.fold.outcome)
        effects = effects_of(self.fold.mailed, outcome - self.predictions[-1])
        return self.predictions - self.predictions.mean(axis=1, keepdims=True), effects - effects.mean()


def _stacking_weights(folds: list[_HeldOutFold]) -> np.ndarray:
    """Non-negative least squares, shrunk toward the prior weights. The expected outcome gets no weight."""
    prior = np.array(list(PRIOR.values()))
    gram, moments = np.eye(len(prior)) / PRIOR_SPREAD**2, prior / PRIOR_SPREAD**2
    signals = [fold.signal() for fold in folds]
    noise = max(np.mean([effects.var() for _, effects in signals]), 1e-12) if folds else 1.0
    for centred, effects in signals:
        gram += centred[:-1] @ centred[:-1].T / noise
        moments += centred[:-1] @ effects / noise
    weights = prior.copy()
    for _ in range(300):
        for member in range(len(prior)):
            step = (moments[member] - gram[member] @ weights) / gram[member, member]
            weights[member] = max(weights[member] + step, 0.02 * prior[member])  # above zero, so that it always ranks
    return np.r_[weights, 0]


class ForwardValidation:
    """Each fold after the first, scored by a stack that knows only the folds before it."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.folds = trial, trial.folds()
        latest_first = [partial(self._predict, self.folds < fold, fold) for fold in range(FOLDS - 1, 0, -1)]
        fitted: list[Any] = side_by_side([partial(fit_members, trial), *latest_first], most=2)  # each holds the people
        self.members: BaseLearners = fitted[0]
        self.unseen: list[_HeldOutFold] = fitted[:0:-1]

    def _predict(self, known: np.ndarray, fold: int) -> _HeldOutFold:
        people = self.trial.take(self.folds == fold)
        return _HeldOutFold(people, fit_members(self.trial.take(known)).predict(people.people))

    def ranking(self, scores: list[np.ndarray]) -> Ranking:
        """Any scores for these folds, beside what happened."""
        residuals = [unseen.fold.outcome - unseen.predictions[-1] for unseen in self.unseen]
        return Ranking(scores, [unseen.fold.mailed for unseen in self.unseen], residuals)

    def stack_scores(self) -> list[np.ndarray]:
        """The stack's scores, with weights that also come from earlier folds only."""
        return [_stacking_weights(self.unseen[:n]) @ unseen.predictions for n, unseen in enumerate(self.unseen)]

    def naive_scores(self) -> list[np.ndarray]:
        """The rule to beat: mail the likeliest buyers first."""
        return [unseen.predictions[-1] for unseen in self.unseen]

    def final_stack(self, *, naive: bool = False) -> Stack:
        """Members fitted to everyone, with cross-fitted weights; or the naive rule, scaled to read as uplift."""
        if naive:
            centred, effects = (np.hstack(part) for part in zip(*(fold.signal() for fold in self.unseen), strict=True))
            weights = np.r_[np.zeros(len(PRIOR)), max(centred[-1] @ effects / (centred[-1] @ centred[-1]), 1e-6)]
        elif len(self.trial) > LARGE:
            weights = _stacking_weights(self.unseen)
        else:
            others = side_by_side([partial(self._predict, self.folds != fold, fold) for fold in range(FOLDS - 1)])
            weights = _stacking_weights([*others, self.unseen[-1]])
        centre = weights @ self.members.predict(self.trial.people.take(slice(LARGE))).mean(axis=1)
        return Stack(members=self.members, weights=weights, constant=self.members.average - centre)
