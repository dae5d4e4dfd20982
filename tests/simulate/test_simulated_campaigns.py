"""The simulated mailing does what its truth says."""

import polars as pl
import pytest

from regulars.simulate.campaigns import simulate_campaign


@pytest.mark.parametrize("effect", ["mixed", "even", "none", "harm"])
def test_the_arms_differ_by_the_true_uplift(effect):
    campaign = simulate_campaign(200_000, effect=effect, control_share=0.4)
    assert (campaign.table["arm"] == "holdout").sum() == 80_000
    table = campaign.table.with_columns(uplift=campaign.uplift, spend_uplift=campaign.spend_uplift)
    for _, people in table.group_by(pl.col("days_since_order") > 90):
        mailed, held_out = people.filter(arm="mail"), people.filter(arm="holdout")
        for outcome, truth, slack in (("bought", "uplift", 0.008), ("spend", "spend_uplift", 0.3)):
            assert mailed[outcome].mean() - held_out[outcome].mean() == pytest.approx(people[truth].mean(), abs=slack)
