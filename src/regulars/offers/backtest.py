"""Offline evaluation: each model's ranking metrics on held-out orders."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from regulars.offers.baskets import NOTHING, Queries, Query
from regulars.offers.best_sellers import BestSellers
from regulars.offers.blend.model import BlendScorer
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Controls
from regulars.offers.findings import RankingMetrics, SituationResult
from regulars.offers.holdout import HoldoutCases
from regulars.offers.models import Declined, Model, Scored, popular
from regulars.offers.request import Request, Situation
from regulars.offers.settings import OfferSettings
from regulars.stats.intervals import clearly_beats, clustered_ratio, clustered_share

FEWEST_BUYERS = 20


def offers_tested(sellers: BestSellers) -> int:
    """How many offers a query is shown in the backtest: ten, or three on a small menu."""
    return 10 if sellers.n_sold >= 40 else 3


class Evaluator:
    """Scores holdout cases with each model and takes the top offers, with none of the merchant's controls."""

    def __init__(self, catalogue: Catalogue, sellers: BestSellers) -> None:
        self.controls, self.popular = Controls(catalogue, OfferSettings(), sellers.overall), popular(sellers)
        self.n_sold, self.offers, self._request = sellers.n_sold, offers_tested(sellers), Request()

    def evaluate(
        self, situation: Situation, cases: HoldoutCases, models: Mapping[str, Model]
    ) -> SituationResult | None:
        """The metrics of the models, of which the first is the blend. None if there are too few buyers to judge by."""
        distinct, buyers = np.unique(cases.buyers, return_inverse=True)
        if len(distinct) < FEWEST_BUYERS:
            return None
        repeats = cases.truth.multiply(cases.queries.bought()).tocsr()
        n_right, n_repeats = np.diff(cases.truth.indptr), np.diff(repeats.indptr)
        discount, ones = 1 / np.log2(np.arange(self.offers) + 2), np.ones(len(cases))
        results, gains, n_new = [], {}, n_right - n_repeats
        for name, offered in self._offers(situation, cases.queries, models).items():
            hits = _marked(offered, cases.truth)
            found, again = hits.sum(axis=1), _marked(offered, repeats).sum(axis=1)
            gains[name] = hits @ discount / discount.cumsum()[np.minimum(n_right, self.offers) - 1]
            metrics = RankingMetrics(
                model=name,
                hit_rate=clustered_share(found > 0, ones, buyers),
                ndcg=clustered_share(np.minimum(gains[name], 1), ones, buyers),
                repeat_found=clustered_share(again, n_repeats, buyers) if n_repeats.any() else None,
                new_found=clustered_share(found - again, n_new, buyers) if n_new.any() else None,
                coverage=min(len(np.unique(offered[offered >= 0])) / self.n_sold, 1),
            )
            results.append(metrics)
        leads = {name: clustered_ratio(gain - gains["blend"], ones, buyers) for name, gain in gains.items()}
        clear = [name for name, lead in leads.items() if clearly_beats(*lead, comparisons=max(len(leads) - 1, 1))]
        return SituationResult(
            situation=situation,
            cases=len(cases),
            repeat_share=n_repeats.sum() / n_right.sum(),
            metrics=results,
            winner=max(clear, key=leads.__getitem__, default=None),
        )

    def _offers(self, situation: Situation, queries: Queries, models: Mapping[str, Model]) -> dict[str, np.ndarray]:
        """For each model, queries × offers, padded with -1."""
        unfiltered = self.controls.filters(self._request, Query(NOTHING, NOTHING, NOTHING))
        offers, one_by_one = {}, {}
        for name, model in models.items():
            if isinstance(model, BlendScorer):
                offers[name] = model.choose_for_each(queries, situation, unfiltered, self.offers)
            else:
                offers[name], one_by_one[name] = np.full((len(queries.rows), self.offers), -1), model
        for row, query in enumerate(queries):
            filters = self.controls.filters(self._request, query)
            for name, model in one_by_one.items():
                if isinstance(answer := model(query), Declined) and not answer.show_nothing:
                    answer = self.popular(query)
                if isinstance(answer, Scored):
                    items = filters.choose(answer.items, answer.scores, self.offers)[0]
                    offers[name][row, : len(items)] = items
        return offers


def _marked(offered: np.ndarray, wanted: csr_array) -> np.ndarray:
    rows = np.repeat(np.arange(len(offered)), offered.shape[1])
    return (wanted[rows, offered.ravel()].reshape(offered.shape) > 0) & (offered >= 0)
