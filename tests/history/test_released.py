"""A shop that the release built has no history, and starts one."""

import polars as pl
import pytest

import regulars
from regulars import InputError


def listed(shop):
    planned = regulars.plan_campaign(shop, "everyone", assume_consent=True, holdout=0.01)
    return set(pl.read_csv(planned.list_file, infer_schema=False)["customer"])


def test_it_says_that_it_has_no_history(released, cli):
    assert "no history" in cli("imports", released.shop).out
    for ask in (
        lambda: regulars.load(released.shop).orders,
        lambda: regulars.build(out=released.shop),
        lambda: regulars.measure_campaign(released.shop, name="winter"),
    ):
        with pytest.raises(InputError, match="no history"):
            ask()


def test_its_first_build_says_when_it_is_given_less_and_can_be_undone(released, caplog):
    customers = pl.read_parquet(released.shop / "customers.parquet")
    built = regulars.build(released.path / "later.csv", released.shop, only="segments")
    assert "kept no history" in caplog.text
    assert "kept no history" in built.report.read_text(encoding="utf-8")
    regulars.imports(released.shop, undo=True)
    assert regulars.load(released.shop).customers.equals(customers)
    assert regulars.load(released.shop).recommend(cart=["PIZ-01"]).items


def test_its_first_build_keeps_its_answers_refusals_and_erasures(released, caplog):
    known = set(regulars.load(released.shop).customers["customer"])  # the release kept nothing of anyone else
    built = regulars.build([released.path / name for name in ("orders.csv", "later.csv")], released.shop, only="value")
    assert "kept no history" not in caplog.text
    assert "Add the table of customers once more" in caplog.text
    assert released.answers["erased"] not in built.orders.select("customer").collect()["customer"]
    measured = regulars.measure_campaign(released.shop, name="winter").result
    expected = released.answers["winter measured on later.csv"]["result"]
    assert (measured.over, measured.extra_orders.value) == (True, pytest.approx(expected["extra_orders"]["value"]))
    mailed = listed(released.shop)
    assert len(mailed) > 300
    assert not mailed & known & {one for some in released.answers["refused"].values() for one in some}
