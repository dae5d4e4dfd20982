"""One customer, looked up by id, address or phone."""

import json
import shutil
from datetime import timedelta

import polars as pl
import pytest
from planted_sales import CHAIN, build
from polars.testing import assert_frame_equal
from shopkeeping import daily

import regulars
from regulars.api.report import write_report
from regulars.core.errors import DamagedError
from regulars.pipeline.renaming import rename_segments
from regulars.sales.customer import CustomerOrder
from regulars.store.buckets import KEY
from regulars.store.directory import COPIES, CUSTOMERS, DIRECTORY, PEOPLE
from regulars.store.folder import Folder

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


@pytest.fixture
def small_buckets(monkeypatch):
    """Shops of 200 customers are then stored as large ones are."""
    for name in ("directory", "history"):
        monkeypatch.setattr(f"regulars.store.{name}.FEWEST_SPLIT", 1)
    monkeypatch.setattr("regulars.store.buckets.BUCKET_ROWS", 25)
    monkeypatch.setattr("regulars.ingest.intake.SHARD_LINES", 400)
    monkeypatch.setattr("regulars.store.directory._BATCH_ROWS", 64)


def shop_of(customers, path):
    """Every third customer has refused. c7 and c8 share an address, and so do the thirty from c160."""
    n = pl.int_range(customers)
    people = pl.select(
        customer=pl.format("c{}", n),
        email=pl.format("P{}@example.com", n.replace({8: 7} | dict.fromkeys(range(160, 190), 160))),
        phone=pl.format("+44 20 7946 {}", n + 1100),
        consent=n % 3 != 1,
        key=n,
    )
    return build(daily("2025-01-01", "2025-01-10", each=customers // 2, customers=customers), path, customers=people)


def test_a_directory_finds_what_a_scan_does_after_an_erasure_and_a_restore(tmp_path, small_buckets):
    shop = shop_of(200, tmp_path / "first")
    assert regulars.erase(shop, ["c3", "c100", "c199"]).remains == []
    regulars.backup(shop, tmp_path / "shop.zip")
    regulars.restore(tmp_path / "shop.zip", shop := tmp_path / "shop")

    def found():
        for n in (0, 4, 99, 101, 198):
            for text in (f"c{n}", f"p{n}@EXAMPLE.com", f"020 7946 {n + 1100}"):
                one = regulars.customer(shop, text)
                assert (one.customer, one.consent) == (f"c{n}", n % 3 != 1)
                yield one.as_json()
        assert regulars.customer(shop, "c8").consent is regulars.customer(shop, "c180").consent is False
        refusals = {"p7@example.com": "'c7', 'c8'", "p160@example.com": "30 customers", "p100@example.com": "No cust"}
        for text, refusal in refusals.items():
            with pytest.raises(regulars.InputError, match=refusal):
                regulars.customer(shop, text)

    indexed, directory = list(found()), regulars.load(shop).build / DIRECTORY
    for buckets in directory.iterdir():
        assert {"c100", "c101"} & set(pl.read_parquet(buckets)["customer"]) == {"c101"}
    for folder in (directory, *shop.glob("history/*/refused")):
        shutil.rmtree(folder)
    assert indexed == list(found())


def test_a_directory_finds_ids_that_are_addresses_or_phone_numbers(small_buckets):
    ids = {"c1": "ann@example.com", "c2": "+442079460102"}
    orders = daily("2025-01-01", "2025-01-20").with_columns(pl.col("customer").replace(ids))
    emails = {"ann@example.com": "ann@example.com", "c3": "Ann@Example.com", "c4": "None"}
    people = pl.DataFrame({"customer": list(emails), "email": list(emails.values()), "consent": [False, True, True]})
    for shop in (build(orders), build(orders, customers=people)):
        assert regulars.customer(shop, "ANN@example.com").customer == ids["c1"]
        assert regulars.customer(shop, "020 7946 0102").customer == ids["c2"]
    assert [regulars.customer(shop, one).consent for one in ("c3", "c4")] == [False, True]


def test_a_look_up_checks_what_it_reads_and_reads_no_more_of_a_larger_shop(tmp_path, small_buckets, monkeypatch):
    read, scan = set(), pl.scan_parquet

    def noting(source, **options):
        read.update(source if isinstance(source, list) else [source])
        return scan(source, **options)

    shops = [shop_of(customers, tmp_path / str(customers)) for customers in (200, 2000)]
    monkeypatch.setattr(pl, "scan_parquet", noting)
    for shop in shops:
        for table in (shop.build / CUSTOMERS, shop.build / PEOPLE, *shop.folder.path.glob("history/*/*.parquet")):
            table.write_bytes(b"")  # so that neither reading nor checking it can pass
        for text in ("c4", "p4@example.com", "020 7946 1104"):
            read.clear()
            assert regulars.customer(shop.folder.path, text).consent is False
            buckets = [path for path in read if path.parent.name != "orders"]
            assert 3 < len(buckets) < 12 and sum(len(scan(path).collect()) for path in buckets) < 600
    for path in buckets:
        whole = path.read_bytes()
        path.unlink()
        with pytest.raises(DamagedError, match="history in" if "refused" in path.parts else "build in"):
            regulars.customer(shop.folder.path, text)
        path.write_bytes(whole)
    (shop.build / PEOPLE).unlink()
    with pytest.raises(DamagedError):
        regulars.customer(shop.folder.path, text)


def test_a_refusal_that_only_the_history_keeps_is_found_in_its_buckets(tmp_path, small_buckets):
    shop = shop_of(200, tmp_path / "shop").folder.path
    regulars.build(out=shop, customers=pl.DataFrame({"customer": ["c0"], "consent": [False]}), only="segments")
    regulars.imports(shop, undo=True)
    assert pl.read_parquet(regulars.load(shop).build / PEOPLE).filter(customer="c0")["consent"].item()
    assert [regulars.customer(shop, one).consent for one in ("c0", "c2")] == [False, True]


def test_a_directory_holds_the_customer_table_after_a_second_month_and_a_rename(tmp_path, small_buckets, monkeypatch):
    monkeypatch.setattr("regulars.ingest.intake.SHARD_LINES", len(CHAIN.orders) // 3)
    earlier = CHAIN.orders["time"].max().date() - timedelta(days=30)
    regulars.build(CHAIN.orders, shop := tmp_path / "shop", only="segments", as_of=earlier)
    regulars.build(out=shop, only="segments")
    segment = regulars.customer(shop, RETURNER).scores["segment"]
    rename_segments(Folder(shop), {str(segment): "Families"}, write_report)
    assert regulars.customer(shop, RETURNER).scores["segment_name"] == "Families"
    table, buckets = regulars.load(shop).customers, regulars.load(shop).build / COPIES[CUSTOMERS]
    assert table["segment_before"].n_unique() > 2 and len(list(buckets.iterdir())) > 2
    assert_frame_equal(pl.read_parquet(buckets).drop(KEY), table, check_row_order=False)


def test_a_page_makes_only_the_orders_that_it_shows(monkeypatch):
    shop, made = build(daily("2025-01-01", "2025-03-31", customers=10, each=10)), []
    validate = CustomerOrder.model_validate
    monkeypatch.setattr(CustomerOrder, "model_validate", lambda row: made.append(row["time"]) or validate(row))
    found = regulars.customer(shop, "c1")
    assert "The last 20 of 90 orders" in str(found) and len(made) == 20
    assert made[:20] == [one.time for one in found.orders[-20:]] and len(found.as_json()["orders"]) == 90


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
