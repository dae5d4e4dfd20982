"""Effects that lie where two conditions meet, with a small control group."""

import numpy as np
import polars as pl
import pytest

import regulars
from regulars.uplift.columns import describe, encode, refined
from regulars.uplift.pockets import Pockets


def campaign(people, seed, *, made_by_mail=True):
    random = np.random.default_rng(seed)
    away, score, kind = random.gamma(2, 50, people), random.normal(size=people), random.choice(list("abc"), people)
    pocket, mailed = (away > 90) & (kind != "b"), random.random(people) < 0.9
    chance = 0.04 + 0.02 * (score > 0) + 0.06 * pocket * (mailed | (not made_by_mail))
    columns = {"away": away, "score": score, "kind": kind, "mailed": mailed, "bought": random.random(people) < chance}
    return pl.DataFrame(columns).cast({"mailed": int, "bought": int}), pocket


def test_the_people_in_the_pocket_are_ranked_first():
    fitted = regulars.fit_uplift(campaign(40_000, 0)[0], arm="mailed", control="0", outcome="bought")
    others, pocket = campaign(10_000, 1)
    uplift = fitted.model.score(others)["uplift"].to_numpy()
    assert pocket[np.argsort(-uplift)[: pocket.sum()]].mean() > 0.9
    assert uplift[pocket].mean() - uplift[~pocket].mean() == pytest.approx(0.06, abs=0.025)


def test_a_pocket_that_buys_anyway_is_not_taken_for_an_effect():
    table, pocket = campaign(40_000, 0, made_by_mail=False)
    fitted = regulars.fit_uplift(table, arm="mailed", control="0", outcome="bought")
    uplift = fitted.model.score(table)["uplift"].to_numpy()
    assert fitted.model.arms["1"].members.pockets
    assert fitted.verdict != "target" and abs(uplift[pocket].mean() - uplift[~pocket].mean()) < 0.015


def test_only_a_large_table_with_room_gets_finer_bins():
    table = campaign(50_000, 0)[0].select("away", "kind")
    columns = [describe(values) for values in table]
    away, kind = refined(columns, table, 100)
    assert np.abs(np.diff(np.searchsorted(table["away"].sort(), away.edges))).max() < len(table) / 45
    assert kind == columns[1] and columns == refined(columns, table, 50) == refined(columns, table.head(9999), 100)


def test_noise_seldom_has_a_pocket():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(10_000, 5)))
    columns = [describe(values) for values in table]
    people, variance = encode(columns, table), np.full(len(table), 0.09)
    found = [Pockets.find(columns, people, (random.random(len(table)) < 0.1) - 0.1, variance) for _ in range(100)]
    assert sum(one is not None for one in found) <= 5
