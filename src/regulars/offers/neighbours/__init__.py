"""Nearest-neighbour filtering, after Johansson and Savinainen (2015), and the sparse kernel under it."""

from regulars.offers.neighbours.data import ratings_of
from regulars.offers.neighbours.evaluation import Evaluation, evaluate
from regulars.offers.neighbours.fit import fit_item_knn, fit_user_knn
from regulars.offers.neighbours.measures import Confusion, moving_average
from regulars.offers.neighbours.models import ItemKnn, UserKnn
from regulars.offers.neighbours.settings import NeighbourSettings
from regulars.offers.neighbours.top import top_product

__all__ = [
    "Confusion",
    "Evaluation",
    "ItemKnn",
    "NeighbourSettings",
    "UserKnn",
    "evaluate",
    "fit_item_knn",
    "fit_user_knn",
    "moving_average",
    "ratings_of",
    "top_product",
]
