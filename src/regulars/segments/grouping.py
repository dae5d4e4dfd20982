"""From a customers × items matrix to groups that take in everyone, with the evidence for them."""

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from regulars.core.errors import InputError, UnsupportedError
from regulars.core.record import Record
from regulars.segments.boosted import ClusterClassifier, fit_boosted
from regulars.segments.checks import Gain, choose_count, sample_rows, stability
from regulars.segments.embedding import unit_length
from regulars.segments.settings import SegmentSettings
from regulars.segments.spectral import UNPLACED, Clusters, PolishedClusters, by_cluster, fit_clusters


class Grouping(Record):
    """Groups numbered from 0."""

    settings: SegmentSettings
    model: Clusters | PolishedClusters | ClusterClassifier = Field(discriminator="method")
    mainstream: int
    """The group that buys most like the whole shop. It takes the customers whom nothing places."""
    fitted_on: int
    gains: list[Gain] = []
    stability: float | None = None
    """The adjusted Rand index between fits on two separate samples."""

    @property
    def gain(self) -> Gain | None:
        """The gain of the number of groups that was asked for or chosen, if it was measured."""
        return next((gain for gain in self.gains if gain.count == (self.settings.count or self.model.count)), None)

    def labels(self, bought: csr_array) -> np.ndarray:
        """Each row's group."""
        return self.completed(self.model.labels(bought))

    def completed(self, labels: np.ndarray) -> np.ndarray:
        """The model's labels, with the unplaced in the mainstream group."""
        return np.where(labels == UNPLACED, self.mainstream, labels)


def fit_grouping(
    bought: csr_array, settings: SegmentSettings, *, check: bool = True, earlier: np.ndarray | None = None
) -> Grouping:
    """Fit on a bounded sample of a matrix without stored zeros. `check` also measures gain and stability.

    Many groupings are about equally good, so one near the rows' `earlier` labels is preferred.
    """
    buyers = np.flatnonzero(np.diff(bought.indptr))
    sample = bought[rows := sample_rows(buyers, settings.most_customers)]
    _refuse_too_little(sample, settings)
    before = None if earlier is None else int(earlier.max()) + 1
    count, gains = (settings.count, []) if settings.count and not check else choose_count(sample, settings, before)
    fit = fit_boosted if settings.method == "sample-boost" and count > 1 else fit_clusters
    model = fit(sample, count, settings, earlier[rows] if earlier is not None and before == count else None)
    tastes = by_cluster(sample.log1p(), model.labels(sample), model.count).toarray()
    agreement = None
    if check and count > 1:
        two_samples = bought[sample_rows(buyers, 2 * settings.most_customers)]
        agreement = stability(two_samples, lambda half: fit(half, count, settings).labels)
    return Grouping(
        settings=settings,
        model=model,
        mainstream=(unit_length(tastes) @ tastes.sum(axis=0)).argmax(),
        fitted_on=sample.shape[0],
        gains=gains,
        stability=agreement,
    )


def _refuse_too_little(sample: csr_array, settings: SegmentSettings) -> None:
    customers, buyers = sample.shape[0], np.bincount(sample.indices)
    if customers < 2:
        raise UnsupportedError(
            f"Segments compare customers, and {'only one' if customers else 'no'} named customer bought a product. "
            "Export more orders, with the customer's id on each."
        )
    if np.count_nonzero(buyers) < 2:
        raise UnsupportedError(
            "Segments compare what customers buy, and all of them bought the same single product. "
            "Export order lines with each line's product."
        )
    if buyers.max() < 2:
        raise UnsupportedError(
            "No two customers bought the same product, so none are alike. If the item column holds line or serial "
            "numbers, name the product's column with --map item=COLUMN."
        )
    if settings.count and settings.count > customers:
        raise InputError(
            f"{settings.count} segments were asked for, but there are only {customers} customers with a product to "
            "fit on. Ask for fewer, or leave the number out so that the data chooses."
        )
