"""The paper's recipe: cluster a sample, then teach gradient boosting to label everyone."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from regulars.core.record import Record
from regulars.segments.settings import SegmentSettings
from regulars.segments.spectral import UNPLACED, fit_clusters, in_blocks
from regulars.stats.boosting import Sample, lightgbm, train_booster

MOST_PRODUCTS = 1000
ROUNDS = 80
_TREES = {"objective": "multiclass", "num_leaves": 8, "learning_rate": 0.2, "lambda_l2": 1, "max_bin": 15}


class ClusterClassifier(Record):
    """A classifier of clusters."""

    method: Literal["sample-boost"] = "sample-boost"
    count: int
    products: np.ndarray
    """The items that it looks at: those with most buyers."""
    trees: str
    accuracy: float | None
    """On a fifth of the sample that it was not trained on."""
    naive_accuracy: float | None
    """That of always naming the largest cluster."""

    def labels(self, bought: csr_array) -> np.ndarray:
        """Each row's cluster, or `UNPLACED` if it holds none of the products."""
        booster = lightgbm().Booster(model_str=self.trees)

        def label(rows: csr_array) -> np.ndarray:
            likeliest = booster.predict(csr_matrix(rows), raw_score=True)[:, : self.count].argmax(axis=1)
            return np.where(np.diff(rows.indptr) > 0, likeliest, UNPLACED)

        return in_blocks(label, bought[:, self.products])


def fit_boosted(
    sample: csr_array, count: int, settings: SegmentSettings, earlier: np.ndarray | None = None
) -> ClusterClassifier:
    """Cluster the sample, train on four fifths of it and test on the rest."""
    clusters = fit_clusters(sample, count, settings, earlier)
    labels = clusters.labels(sample)
    buyers = np.bincount(sample.indices)
    products = np.sort(np.argsort(-buyers, kind="stable")[: min(MOST_PRODUCTS, np.count_nonzero(buyers))])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels != UNPLACED))
    test, train = np.split(rows, [len(rows) // 5])
    features = csr_matrix(sample[:, products])
    leaf = int(np.clip(len(train) // (10 * clusters.count), 1, 20))
    parameters = _TREES | {"num_class": max(clusters.count, 2), "min_data_in_leaf": leaf}
    booster = train_booster(parameters, ROUNDS, Sample(features[train], labels[train]))
    tested = len(test) > 0
    return ClusterClassifier(
        count=clusters.count,
        products=products,
        trees=booster.model_to_string(),
        accuracy=np.mean(booster.predict(features[test]).argmax(axis=1) == labels[test]) if tested else None,
        naive_accuracy=np.mean(np.bincount(labels[train]).argmax() == labels[test]) if tested else None,
    )
