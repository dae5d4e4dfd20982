"""The learners. Each maps features scaled to [0, 1] to log-odds, and is held as plain arrays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from regulars.core.record import Record
from regulars.stats.boosting import REPEATABLE, lightgbm
from regulars.stats.trees import Trees

HIDDEN_UNITS, MOST_PASSES = 32, 25
PENALTIES = (100, 400, 1600, 6400)
_BLOCK = 20_000  # rows at a time, where a copy of all would be large


@dataclass(frozen=True)
class LabelledRows:
    """Rows to learn from. `level` is the log-odds of all the rows of the same cut-off, which is not to be learnt."""

    x: np.ndarray
    y: np.ndarray
    level: np.ndarray
    cutoff: np.ndarray

    def where(self, kept: np.ndarray) -> "LabelledRows":
        """Some of the rows."""
        return LabelledRows(self.x[kept], self.y[kept], self.level[kept], self.cutoff[kept])

    def balanced(self) -> "LabelledRows":
        """The paper's sampling: within each cut-off, as many who came back as who did not."""
        rng, kept = np.random.default_rng(0), []
        for cutoff in np.unique(self.cutoff):
            classes = [np.flatnonzero((self.cutoff == cutoff) & (self.y == label)) for label in (False, True)]
            kept += [rng.choice(rows, min(map(len, classes)), replace=False) for rows in classes]
        rows = np.sort(np.concatenate(kept))
        return LabelledRows(self.x[rows], self.y[rows], np.zeros(len(rows)), self.cutoff[rows])


def log_loss(y: np.ndarray, odds: np.ndarray) -> float:
    """The mean negative log-likelihood of log-odds."""
    return float(np.logaddexp(0, np.where(y, -odds, odds)).mean())


def _curvature(x: np.ndarray, p: np.ndarray) -> np.ndarray:
    total, spread = np.zeros((x.shape[1], x.shape[1])), np.sqrt(p * (1 - p)).astype(x.dtype)
    for start in range(0, len(x), _BLOCK):
        block = x[start : start + _BLOCK] * spread[start : start + _BLOCK, None]
        total += block.T @ block
    return total


def logistic_weights(x: np.ndarray, y: np.ndarray, offset: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Minimise the summed log loss of `offset + x @ w`, plus ½ Σ penalty·w², by Newton's method with halving."""
    weights, odds = np.zeros(x.shape[1]), offset.astype(float)
    loss = len(y) * log_loss(y, odds)
    for _ in range(30):
        p = expit(odds)
        step = np.linalg.solve(_curvature(x, p) + np.diag(penalty), (y - p).astype(x.dtype) @ x - penalty * weights)
        change, before = x @ step.astype(x.dtype), loss
        for size in 0.5 ** np.arange(12):
            tried = len(y) * log_loss(y, odds + size * change) + penalty @ (weights + size * step) ** 2 / 2
            if tried < loss:
                weights, odds, loss = weights + size * step, odds + size * change, tried
                break
        if before - loss <= 1e-4 * loss:
            break
    return weights


class Logistic(Record):
    """Logistic regression."""

    kind: Literal["logistic"] = "logistic"
    weights: np.ndarray
    intercept: float

    def odds(self, x: np.ndarray) -> np.ndarray:
        """The log-odds of each row."""
        return np.einsum("ij,j->i", x, self.weights) + self.intercept


def fit_logistic(train: LabelledRows, check: LabelledRows) -> Logistic:
    """Ridge regression on standardised features, with the penalty whose first Newton step does best on `check`."""
    mean, spread = train.x.mean(axis=0, dtype=float), train.x.std(axis=0).astype(float) + 0.01

    def standard(x: np.ndarray) -> np.ndarray:
        columns = np.ones((len(x), len(mean) + 1), np.float32)
        np.subtract(x, mean, out=columns[:, :-1], casting="unsafe")
        columns[:, :-1] /= spread
        return columns

    x, checked, p = standard(train.x), standard(check.x), expit(train.level)
    curvature, slope = _curvature(x, p), (train.y - p).astype(x.dtype) @ x

    def loss(penalty: np.ndarray) -> float:
        step = np.linalg.solve(curvature + np.diag(penalty), slope).astype(x.dtype)
        return log_loss(check.y, check.level + checked @ step)

    penalty = min((np.append(np.full(len(mean), size), 1e-3) for size in PENALTIES), key=loss)
    found = logistic_weights(x, train.y, train.level, penalty)
    weights = found[:-1] / spread
    return Logistic(weights=weights, intercept=found[-1] - mean @ weights)


class Perceptron(Record):
    """The paper's three layers: the features, rectified hidden units, and one output."""

    kind: Literal["network"] = "network"
    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def odds(self, x: np.ndarray) -> np.ndarray:
        """The log-odds of each row."""
        blocks = np.array_split(x, 1 + len(x) // _BLOCK)
        hidden = np.maximum(np.concatenate([block @ self.weights[0] for block in blocks]) + self.biases[0], 0)
        return (hidden @ self.weights[1] + self.biases[1])[:, 0]


def fit_network(train: LabelledRows, check: LabelledRows) -> Perceptron:
    """Back-propagation with weight decay. The weights are smoothed over the passes, until `check` stops improving."""
    from sklearn.neural_network import MLPClassifier

    mean, spread = train.x.mean(axis=0), train.x.std(axis=0) + 0.01
    standard = (train.x - mean) / spread  # descent is quicker so; it is folded back into the first layer
    batch = int(np.clip(len(standard) // 40, 1, 256))
    decay = max(0.004, 100 / len(standard))
    learner = MLPClassifier(
        (HIDDEN_UNITS,),
        alpha=batch * decay,  # scikit-learn divides it by the batch's size
        batch_size=batch,
        learning_rate_init=0.002,
        random_state=np.random.RandomState(0),
    )
    smoothed: list[np.ndarray] = []
    networks, losses = [], []
    for done in range(1, MOST_PASSES + 1):
        learner.partial_fit(standard, train.y, classes=[False, True])
        latest = [layer.astype(float) for layer in (*learner.coefs_, *learner.intercepts_)]
        smoothed = [old + (new - old) * 3 / (done + 2) for old, new in zip(smoothed or latest, latest, strict=True)]
        first = smoothed[0] / spread[:, None]
        networks.append(Perceptron(weights=[first, smoothed[1]], biases=[smoothed[2] - mean @ first, smoothed[3]]))
        losses.append(log_loss(check.y, networks[-1].odds(check.x)))
        if done - np.argmin(losses) > 4:
            break
    return networks[np.argmin(losses)]


class BoostedTrees(Record):
    """Gradient-boosted trees."""

    kind: Literal["trees"] = "trees"
    trees: Trees

    def odds(self, x: np.ndarray) -> np.ndarray:
        """The log-odds of each row."""
        return np.concatenate([self.trees.predict(block.T) for block in np.array_split(x, 1 + len(x) // 1000)])


def fit_trees(train: LabelledRows, check: LabelledRows, *, quick: bool) -> BoostedTrees:
    """Small trees with random cuts, which resist noise, until `check` stops improving."""
    library = lightgbm()
    parameters = REPEATABLE | {
        "objective": "binary",
        "learning_rate": 0.15 if quick else 0.07,
        "num_leaves": 8 if quick else 16,
        "min_data_in_leaf": int(np.clip(len(train.y) // 50, 5, 200)),
        "feature_fraction": 0.25,
        "lambda_l2": 50,
        "extra_trees": True,
        "max_bin": 31,
        "bin_construct_sample_cnt": 20_000,
    }
    rows = library.Dataset(train.x, train.y, init_score=train.level, params=parameters)
    stop = library.early_stopping(10 if quick else 30, verbose=False)
    checks = [rows.create_valid(check.x, check.y, init_score=check.level)]
    booster = library.train(parameters, rows, 80 if quick else 400, valid_sets=checks, callbacks=[stop])
    return BoostedTrees(trees=Trees.from_booster(booster))


Learner = Logistic | Perceptron | BoostedTrees
