"""The clustering on its own, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from regulars.segments.grouping import fit_grouping
from regulars.segments.settings import Distance, Method, SegmentSettings, SpectralVariant, Weighting


class TasteClustering(ClusterMixin, BaseEstimator):
    """Spectral clustering of the rows of a sparse or dense customers × items matrix of counts.

    `fit` sets `labels_` (from 0), `n_clusters_` and `grouping_`, the fitted model; `predict` labels new customers.

    Args:
        n_clusters: The number of clusters. By default the data chooses.
        method: `spectral`, or `sample-boost` to cluster a sample and label everyone by gradient boosting.
        variant: How the embedding is normalised: `ng-jordan-weiss` or `shi-malik`.
        distance: `cosine`, or `euclidean` for k-means on the leading singular vectors.
        weighting: `balanced` makes rare items count more and repeats less; `plain` takes the counts as they are.
        polish: Where items are few, finish by moving each row to the cluster likeliest to buy what it did.
        sample: The most rows to fit on. By default 100,000, or 40,000 for `sample-boost`.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: Method = "spectral",
        variant: SpectralVariant = "ng-jordan-weiss",
        distance: Distance = "cosine",
        weighting: Weighting = "balanced",
        polish: bool = True,
        sample: int | None = None,
    ) -> None:
        self.n_clusters, self.method, self.variant, self.distance = n_clusters, method, variant, distance
        self.weighting, self.polish, self.sample = weighting, polish, sample

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters and label every row."""
        given = self.get_params()
        settings = SegmentSettings.checked({"count": given.pop("n_clusters"), **given}, "the parameters")
        bought = self._counts(X, reset=True)
        self.grouping_ = fit_grouping(bought, settings, check=False)
        self.n_clusters_, self.labels_ = self.grouping_.model.count, self.grouping_.labels(bought)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's cluster."""
        check_is_fitted(self)
        return self.grouping_.labels(self._counts(X, reset=False))

    def _counts(self, X: Any, *, reset: bool) -> csr_array:
        bought = csr_array(validate_data(self, X, accept_sparse="csr", dtype=[np.float32, np.float64], reset=reset))
        check_non_negative(bought, type(self).__name__)
        if not (bought.has_canonical_format and bought.data.all()):
            bought = bought.copy()
            bought.sum_duplicates()
            bought.eliminate_zeros()
        return bought

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags
