"""`item-knn` and `user-knn` as models that score queries."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regulars.history import Shard
from regulars.offers.baskets import Baskets, Query
from regulars.offers.catalogue import Catalogue
from regulars.offers.models import Declined, Model, Scored, fixed_reason
from regulars.offers.neighbours import ItemKnn, NeighbourSettings, UserKnn, ratings_of

KINDS: dict[str, type[ItemKnn] | type[UserKnn]] = {"item-knn": ItemKnn, "user-knn": UserKnn}


def buyer_matrix(shard: Shard, baskets: Baskets, canonical: np.ndarray, settings: NeighbourSettings) -> csr_array:
    """What the models learn from: a row per customer, and then, unless it is of ratings, one per guest order."""
    if settings.data == "rating":
        merged = shard.lines.with_columns(item=pl.Series(canonical).gather(shard.lines["item"]))
        return ratings_of(Shard(merged, shard.n_items))
    guests = baskets.owners < 0
    rows = np.where(guests, baskets.n_customers + np.cumsum(guests) - 1, baskets.owners)
    return baskets.per_group(rows, baskets.n_customers + int(guests.sum()), np.ones(len(rows)))


def by_neighbours(fitted: ItemKnn | UserKnn, catalogue: Catalogue) -> Model:
    """Score the customer's purchases, or latest ratings, together with the cart."""
    everything = np.arange(len(catalogue), dtype=np.int32)

    def answer(query: Query) -> Scored | Declined:
        if fitted.settings.data == "rating":
            rated = np.flatnonzero(~np.isnan(query.ratings))[::-1]
            items, latest = np.unique(query.items[rated], return_index=True)
            values = query.ratings[rated[latest]]
        else:
            items, values = np.unique(query.items, return_counts=True)
        if not len(items) and not len(query.cart):
            return Declined("Neighbours need a cart or a known customer")
        if isinstance(fitted, UserKnn):
            reason = "bought by the most similar customers"
        elif len(query.cart) == 1 and not len(items):
            reason = f"bought by those who buy {catalogue.names[query.cart[0]]}"
        else:
            reason = "bought by those who buy the same things"
        return Scored(everything, fitted.scores(items, values, query.cart), fixed_reason(reason))

    return answer
