"""Customers who are known only by name are the same in any case, and keep the spelling that the shop knew first."""

import pytest
from readings import table

import regulars
from regulars.history.ids import customer_key
from regulars.history.marks import Marks
from regulars.ingest.read import read_orders


def bought(*names, head="Customer", month=3):
    return table(f"{head},Amount", [f"{name},5" for name in names], month)


@pytest.mark.parametrize("names", [("Ann Lee", "ann lee", "ANN LEE", "Bo Ek"), ("Åsa", "åsa", "Bo")])
def test_case_does_not_make_another_person(receipt, names):
    assert receipt(bought(*names)).customers == 2


@pytest.mark.parametrize(
    ("head", "ids"),
    [
        ("Customer", ("aXbQ", "AxBq", "kLmZ")),
        ("Customer", ("c1a", "c1A", "c2")),
        ("Customer ID", ("abc", "ABC", "abd")),
    ],
)
def test_ids_keep_their_case(receipt, head, ids):
    assert receipt(bought(*ids, head=head)).customers == 3


def test_a_later_export_joins_the_stored_spelling(file, tmp_path):
    regulars.build(file(bought("ann lee", "bo ek")), out=tmp_path / "shop", only=["value"])
    shop = regulars.build(file(bought("Ann Lee", "BO EK", "Cy Wu", month=4)), out=tmp_path / "shop", only=["value"])
    assert shop.receipt.customers == 3


def test_spellings_that_are_stored_apart_stay_apart(file, tmp_path):
    regulars.build(file(bought("ann lee", "Ann Lee", head="Customer ID")), out=tmp_path / "shop", only=["value"])
    shop = regulars.build(file(bought("ann lee", "ann lee", "Ann Lee", month=4)), out=tmp_path / "shop", only=["value"])
    assert shop.receipt.customers == 2


@pytest.mark.parametrize("written", [("ann lee", "Ann Lee"), ("ANN LEE",)])
def test_an_erased_name_does_not_come_back_in_another_case(file, written):
    erased = Marks(b"secret").adding([customer_key("ann lee")])
    _, read = read_orders(file(bought(*written, "Bo Ek")), without=erased)
    assert (read.customers, read.net) == (1, 5)


def test_nat_is_a_name_unless_it_is_written_as_pandas_does(receipt):
    assert receipt(bought("Nat", "NaT", "Bo")).customers == 2


def test_a_phone_that_is_the_customer_matches_however_it_is_spaced(file, tmp_path):
    head = "Order,Date,Phone,Product,Amount\n"
    march = "1,2025-03-01,086-555-0142,Tea,5\n2,2025-03-02,(086) 555 0142,Tea,5\n3,2025-03-03,087-555-0199,Bun,5\n"
    regulars.build(file(head + march), tmp_path / "shop")
    before = set(regulars.load(tmp_path / "shop").orders.collect()["customer"])
    regulars.build(file(head + "4,2025-04-01,0865550142,Tea,5\n5,2025-04-02,087 5550199,Bun,5\n"), tmp_path / "shop")
    assert len(before) == 2
    assert set(regulars.load(tmp_path / "shop").orders.collect()["customer"]) == before
