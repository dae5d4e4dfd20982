"""Segments, forecasts and offers from pandas, scikit-learn, lifetimes and implicit. `build.py --peers` times it.

python benchmarks/usual_stack.py ORDERS.csv CUSTOMERS.csv

It does no cleaning, backtest or report.
"""

import sys

import numpy as np
import pandas as pd
from implicit.nearest_neighbours import CosineRecommender
from lifetimes import BetaGeoFitter, GammaGammaFitter
from lifetimes.utils import summary_data_from_transaction_data
from scipy.sparse import csr_matrix
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer


def segments(bought: csr_matrix) -> np.ndarray:
    """k-means on the leading singular vectors, which is scikit-learn's quick way to cluster by cosine."""
    steps = Normalizer(), TruncatedSVD(16, random_state=0), Normalizer(), MiniBatchKMeans(8, random_state=0)
    return make_pipeline(*steps).fit_predict(bought)


def spend(lines: pd.DataFrame, days: int = 180) -> pd.Series:
    table = summary_data_from_transaction_data(lines, "customer", "time", "amount")
    visits, again = (table["frequency"], table["recency"], table["T"]), table[table["monetary_value"] > 0]
    sizes = GammaGammaFitter(0.001).fit(again["frequency"], again["monetary_value"])
    size = sizes.conditional_expected_average_profit(table["frequency"], table["monetary_value"])
    return BetaGeoFitter(0.001).fit(*visits).predict(days, *visits) * size


def offers(bought: csr_matrix) -> np.ndarray:
    model = CosineRecommender()
    model.fit(bought, show_progress=False)
    return model.recommend(np.arange(bought.shape[0]), bought, N=3, filter_already_liked_items=False)[0]


if __name__ == "__main__":
    lines = pd.read_csv(sys.argv[1], parse_dates=["time"]).dropna(subset="customer")
    (rows, customers), (columns, items) = lines["customer"].factorize(), lines["item"].factorize()
    bought = csr_matrix((np.ones(len(lines)), (rows, columns))).sign()
    table = pd.DataFrame(items.to_numpy()[offers(bought)], customers, ["offer_1", "offer_2", "offer_3"])
    table.assign(segment=segments(bought), predicted_spend=spend(lines)).to_csv(sys.argv[2])
