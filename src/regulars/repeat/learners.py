"""The learners. Each maps features scaled to [0, 1] to log-odds, and is held as plain arrays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from regulars.core.record import Record
from regulars.stats.boosting import Sample, train_booster
from regulars.stats.glm import BLOCK, Dense, Glm, binomial
from regulars.stats.metrics import log_loss
from regulars.stats.trees import Trees

HIDDEN_UNITS, MOST_PASSES = 32, 25
PENALTIES = (100, 400, 1600, 6400)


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

    model = Glm(Dense(standard(train.x)), train.y, binomial, np.zeros(len(mean) + 1), train.level)
    checked = Dense(standard(check.x))

    def loss(penalty: np.ndarray) -> float:
        return log_loss(check.y, check.level + checked.scores(model.newton_step(penalty)))

    found = model.fit(min((np.append(np.full(len(mean), size), 1e-3) for size in PENALTIES), key=loss), tolerance=0.01)
    weights = found[:-1] / spread
    return Logistic(weights=weights, intercept=found[-1] - mean @ weights)


class Perceptron(Record):
    """The paper's three layers: the features, rectified hidden units, and one output."""

    kind: Literal["network"] = "network"
    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def odds(self, x: np.ndarray) -> np.ndarray:
        """The log-odds of each row."""
        blocks = np.array_split(x, 1 + len(x) // BLOCK)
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
    parameters = {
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
    rounds, patience = (80, 10) if quick else (400, 30)
    learnt, checked = (Sample(rows.x, rows.y, rows.level) for rows in (train, check))
    return BoostedTrees(trees=Trees.from_booster(train_booster(parameters, rounds, learnt, checked, patience)))


Learner = Logistic | Perceptron | BoostedTrees
