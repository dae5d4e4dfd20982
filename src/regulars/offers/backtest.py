"""Offline evaluation: each model's ranking metrics on held-out orders."""

from collections.abc import Mapping

import numpy as np

from regulars.offers.baskets import Query
from regulars.offers.best_sellers import BestSellers
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Controls
from regulars.offers.findings import RankingMetrics, SituationResult
from regulars.offers.holdout import HoldoutCase
from regulars.offers.models import Declined, Model, Scored, popular
from regulars.offers.request import Request, Situation
from regulars.offers.settings import OfferSettings
from regulars.stats.intervals import clearly_beats, clustered_ratio, clustered_share

FEWEST_BUYERS = 20


class Evaluator:
    """Scores holdout cases with each model and takes the top offers, with none of the merchant's controls."""

    def __init__(self, catalogue: Catalogue, sellers: BestSellers) -> None:
        self.controls, self.popular = Controls(catalogue, OfferSettings(), sellers.overall), popular(sellers)
        self.n_sold, self.offers, self._request = sellers.n_sold, 10 if sellers.n_sold >= 40 else 3, Request()

    def evaluate(
        self, situation: Situation, cases: list[HoldoutCase], models: Mapping[str, Model]
    ) -> SituationResult | None:
        """The metrics of the models, of which the first is the blend. None if there are too few buyers to judge by."""
        distinct, buyers = np.unique([case.buyer for case in cases], return_inverse=True)
        if len(distinct) < FEWEST_BUYERS:
            return None
        repeats = [set(case.truth.tolist()).intersection(case.query.items.tolist()) for case in cases]
        n_right, n_repeats = np.array([[len(case.truth) for case in cases], list(map(len, repeats))])
        discount, ones = 1 / np.log2(np.arange(self.offers) + 2), np.ones(len(cases))
        results, gains, n_new = [], {}, n_right - n_repeats
        for name, model in models.items():
            offered = [self._offered(model, case.query) for case in cases]
            hits = _marked(offered, [set(case.truth.tolist()) for case in cases])
            found, again = hits.sum(axis=1), _marked(offered, repeats).sum(axis=1)
            gains[name] = hits @ discount / discount.cumsum()[np.minimum(n_right, self.offers) - 1]
            metrics = RankingMetrics(
                model=name,
                hit_rate=clustered_share(found > 0, ones, buyers),
                ndcg=clustered_share(np.minimum(gains[name], 1), ones, buyers),
                repeat_found=clustered_share(again, n_repeats, buyers) if n_repeats.any() else None,
                new_found=clustered_share(found - again, n_new, buyers) if n_new.any() else None,
                coverage=min(len(set().union(*offered) - {-1}) / self.n_sold, 1),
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

    def _offered(self, model: Model, query: Query) -> list[int]:
        answer, items = model(query), []
        if isinstance(answer, Declined) and not answer.show_nothing:
            answer = self.popular(query)
        if isinstance(answer, Scored):
            filters = self.controls.filters(self._request, query)
            items = filters.choose(answer.items, answer.scores, self.offers)[0].tolist()
        return items + [-1] * (self.offers - len(items))


def _marked(offered: list[list[int]], wanted: list[set[int]]) -> np.ndarray:
    return np.array([[item in these for item in items] for items, these in zip(offered, wanted, strict=True)])
