"""One customer, looked up by id, address or phone."""

import json
import shutil

import polars as pl
import pytest
from planted_sales import CHAIN, build
from shopkeeping import daily

import regulars
from regulars.history.ids import customer_key
from regulars.store.directory import CUSTOMERS, DIRECTORY, PEOPLE, rows_near

RETURNER = CHAIN.orders.filter(pl.col("quantity") < 0).drop_nulls("customer")["customer"][0]


def test_orders_favourites_and_scores_agree_with_the_export_and_the_customer_table(chain, cli):
    found = json.loads(cli("customer", chain.folder.path, RETURNER, "--json").out)
    lines, row = CHAIN.orders.filter(customer=RETURNER), chain.customers.filter(customer=RETURNER).row(0, named=True)
    sums = lines.group_by(pl.col("order").cast(str)).agg(pl.sum("amount"))
    assert {one["order"]: one["amount"] for one in found["orders"] + found["refunds"]} == pytest.approx(
        dict(sums.rows())
    )
    assert len(found["orders"]) == row["orders"] and found["refunds"]
    assert sum(len(one["lines"]) for one in found["orders"] + found["refunds"]) == len(lines)
    for name in ("spend", "predicted_spend", "p_order", "stage", "reason_1", "store"):
        assert found[name] == row[name]
    counts = lines.filter(pl.col("quantity") > 0).group_by("item").agg(pl.n_unique("order"))
    assert counts.row(by_predicate=pl.col("item") == found["favourites"][0]["item"])[1] == counts["order"].max()
    assert found["favourites"][0]["orders"] == counts["order"].max()
    shown = regulars.customer(chain, RETURNER)
    assert row["reason_1"] in str(shown) and "<table>" in shown._repr_html_()


def test_they_are_found_by_address_or_phone_however_it_is_typed(chain):
    person = CHAIN.people.row(by_predicate=pl.col("customer") == RETURNER, named=True)
    for text in (f" {RETURNER} ", person["email"].upper(), person["phone"].replace(" ", "-")):
        found = regulars.customer(chain, text)
        assert (found.customer, found.consent, found.attributes["age"]) == (RETURNER, person["consent"], person["age"])


def test_a_directory_finds_what_a_scan_does_and_reads_only_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("regulars.store.directory.FEWEST_INDEXED", 1)
    monkeypatch.setattr("regulars.store.directory._BATCH_ROWS", 64)
    n = pl.int_range(200)
    people = pl.select(
        customer=pl.format("c{}", n),
        email=pl.format("P{}@example.com", n.replace(8, 7)),
        phone=pl.format("+44 20 7946 1{}", n + 100),
        consent=n != 7,
    )
    shop = build(daily("2025-01-01", "2025-01-10", each=100, customers=200), tmp_path / "shop", customers=people)
    for name in (CUSTOMERS, PEOPLE):
        assert rows_near(shop.build, name, [customer_key("c150")]).collect()["customer"].to_list() == ["c150"]
    regulars.erase(shop, ["c3", "c100", "c199"])  # which moves the others' rows

    def found():
        for n in (0, 4, 99, 101, 198):
            for text in (f"c{n}", f"p{n}@EXAMPLE.com", f"020 7946 1{n + 100}"):
                one = regulars.customer(shop, text)
                assert one.customer == f"c{n}"
                yield one.as_json()
        assert regulars.customer(shop, "c8").consent is False  # c7 refused at the same address
        for text, refusal in ("p7@example.com", "'c7', 'c8'"), ("p100@example.com", "No customer"):
            with pytest.raises(regulars.InputError, match=refusal):
                regulars.customer(shop, text)

    indexed = list(found())
    assert "c100" not in pl.read_parquet(regulars.load(shop).build / DIRECTORY)["customer"]
    monkeypatch.setattr("regulars.store.directory.DIRECTORY", "none")
    assert indexed == list(found())


def test_nobody_and_several_are_refused(cli):
    people = pl.DataFrame({"customer": ["c1", "c2"], "email": "both@example.com", "consent": ["yes", "no"]})
    shop = build(daily("2025-01-01", "2025-01-20"), customers=people)
    assert "'c1', 'c2'" in cli("customer", shop.folder.path, "both@example.com").err
    assert cli("customer", shop.folder.path, "c99").code == cli("customer", shop.folder.path, " ").code == 2
    assert [regulars.customer(shop, one).consent for one in ("c1", "c2", "c3")] == [False, False, None]


def test_mailings_and_later_refusals_come_from_the_ledger_and_erasure_ends_it(tmp_path):
    people = pl.select(customer=pl.format("c{}", pl.int_range(200)), consent=True)
    shop = build(daily("2025-01-01", "2025-02-20", customers=200), tmp_path / "shop", customers=people)
    plan = regulars.plan_campaign(shop, "spring", holdout=0.3, refused=pl.DataFrame({"customer": ["c7"]}))
    listed = set(pl.read_csv(plan.list_file)["customer"])
    held = min(set(shop.customers["customer"]) - listed - {"c7"})
    for one, held_out in ((min(listed), False), (held, True)):
        found = regulars.customer(shop, one)
        assert found.consent and [(m.name, m.day, m.held_out) for m in found.mailings] == [
            ("spring", plan.start, held_out)
        ]
    refuser = regulars.customer(shop, "c7")
    assert (refuser.consent, refuser.mailings) == (False, [])
    regulars.erase(shop, held)
    with pytest.raises(regulars.InputError, match="No customer"):
        regulars.customer(shop, held)
    assert held not in {one.name for one in regulars.changes(shop).accounts}


def test_someone_can_be_erased_after_days_were_marked_as_closed(tmp_path):
    orders = pl.concat([daily("2025-01-01", "2025-01-20"), daily("2025-01-28", "2025-02-20")])
    shop = build(orders, tmp_path / "shop")
    regulars.imports(shop, closed="2025-01-21..2025-01-27")
    assert regulars.erase(shop, "c1").remains == []
    assert "c1" not in regulars.load(shop).customers["customer"]


def test_someone_who_is_erased_but_still_in_the_build_is_not_shown(tmp_path):
    people = pl.DataFrame({"customer": ["c1", "c2"], "score": [float("nan"), 1.5]})
    shop = build(daily("2025-01-01", "2025-01-20"), tmp_path / "shop", customers=people)
    assert json.dumps(regulars.customer(shop, "c1").as_json(), allow_nan=False)
    marker = (shop.folder.path / "regulars.json").read_bytes()
    shutil.copytree(shop.folder.path, saved := tmp_path / "saved")
    regulars.erase(shop, "c1")
    for name in ("builds", "history"):
        shutil.copytree(saved / name, shop.folder.path / name, dirs_exist_ok=True)
    (shop.folder.path / "regulars.json").write_bytes(marker)
    assert "c1" in regulars.load(shop).customers["customer"]
    with pytest.raises(regulars.InputError, match="No customer"):
        regulars.customer(shop, "c1")


def test_their_page_keeps_text_as_text_and_stays_out_of_the_shop_folder(cli, tmp_path):
    shop = build(daily("2025-01-01", "2025-01-20").with_columns(item=pl.lit("<i>Tea")), tmp_path / "shop")
    assert cli("customer", shop.folder.path, "c3", "--out", page := tmp_path / "c3.html").code == 0
    assert "&lt;i&gt;Tea" in (text := page.read_text(encoding="utf-8")) and "<i>Tea" not in text
    assert cli("customer", shop.folder.path, "c3", "--out", shop.report).code == 2


def test_a_build_that_kept_no_orders_still_has_their_scores(released):
    row = regulars.load(released.shop).customers.row(0, named=True)
    found = regulars.customer(released.shop, row["customer"])
    assert found.orders == [] and found.scores["predicted_spend"] == row["predicted_spend"] and "Expected" in str(found)
