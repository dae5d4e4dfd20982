"""What pulls leave in the history, against the simulated truth and against the vendor's own export."""

import re
import zipfile
from datetime import timedelta

import pytest
from pulls import add, consent, gaps, lines, reading, take, totals
from standins import VENDORS, SimulatedShop
from standins.shop import PRODUCTS, ZONE

import regulars
from regulars.pipeline.pulling import pull
from regulars.pipeline.reading import saved_answers
from regulars.store.folder import Folder
from regulars.store.history import load_history

one_vendor = pytest.mark.parametrize("vendor", ["shopify"], indirect=True)
only_square = pytest.mark.parametrize("vendor", ["square"], indirect=True)


def pulled(vendor, home, day=None, **how):
    if day:
        vendor.shop.go_to(day)
    vendor.served = 0
    statuses, added = take(home, vendor.shop.now.date(), **how)
    assert (statuses[vendor.name].state, statuses[vendor.name].reason) == ("ok", None)
    return added


def test_a_pull_gives_the_receipt_of_the_export(vendor, home, tmp_path):
    vendor.page = 70
    pulled(vendor, home)
    export = vendor.export(tmp_path / "export.csv")
    ours, theirs = reading(home).receipt, reading(export).receipt
    for name in ("orders", "customers", "items", "first_day", "last_day", "best_seller", "guest_orders", "breakdown"):
        assert getattr(ours, name) == getattr(theirs, name), name
    assert (ours.excluded_rows, ours.checks) == (theirs.excluded_rows, theirs.checks)
    assert ours.net_by_month == pytest.approx(theirs.net_by_month)
    assert totals(home) == totals(export) == vendor.shop.truth()
    assert lines(home) == lines(export)
    assert (ours.currency, saved_answers(home).timezone, ours.warnings) == ("USD", ZONE.key, [])
    catalogue = load_history(Folder(home)).catalogue.select("item", "name", "category", "price")
    assert catalogue.sort("item").rows() == [(*product[:3], product.cents / 100) for product in PRODUCTS]


def test_later_pulls_take_only_changes_and_end_as_one_import(vendor, home, tmp_path):
    for day in (30, 37, 44, 53):
        pulled(vendor, home, day)
        assert totals(home) == vendor.shop.truth()
        assert day == 30 or vendor.served < 70
    assert lines(home) == lines(vendor.export(tmp_path / "export.csv"))
    assert gaps(home) == []
    assert pulled(vendor, home) is None


@pytest.mark.parametrize(
    ("vendor", "export"),
    [
        ("shopify", {}),
        ("woocommerce", {"discounts": False}),
        *(("square", {"exported_ids": ids}) for ids in ("SS", "XY")),
    ],
    indirect=["vendor"],
)
def test_orders_of_an_export_count_once_whichever_comes_first(vendor, home, tmp_path, export, caplog):
    vars(vendor).update(export)
    quick = next(order for order in vendor.shop.orders if order.refunded and order.time == order.arrives)
    quick.refunded = quick.time + timedelta(minutes=10)
    vendor.shop.go_to(50)
    add(home, vendor.export(tmp_path / "early.csv"))
    added = pulled(vendor, home, 70)
    assert (
        added.known + added.changed > 180
        and not added.removed
        and not added.started
        and "count twice" not in caplog.text
    )
    assert totals(home) == vendor.shop.truth()
    vendor.shop.go_to(93)
    add(home, vendor.export(tmp_path / "late.csv"))
    assert totals(home) == vendor.shop.truth()
    caplog.clear()  # it has sales that reached Square after the pull, and lacks some that were since cancelled
    pulled(vendor, home)
    assert totals(home) == vendor.shop.truth() and "count twice" not in caplog.text


@pytest.mark.parametrize("vendor", ["woocommerce"], indirect=True)
@pytest.mark.parametrize("version", ["7.6.1", None])
def test_refunds_that_an_old_woocommerce_does_not_report_are_found(vendor, home, version):
    shop, vendor.version = vendor.shop, version
    shop.updated = lambda order: max(filter(shop.has, (order.arrives, order.cancelled)))
    for day in (30, 50):
        pulled(vendor, home, day)
        assert totals(home) == shop.truth()
    statuses, added = take(home, shop.now.date())
    assert added is None and "before 7.7" in statuses["woocommerce"].notes[0]
    vendor.version = "7.7.0"
    pulled(vendor, home, 70)
    assert totals(home) == shop.truth()
    assert pulled(vendor, home) is None and vendor.served < 10


def on_another_clock(vendor, path):
    def shift(minutes):
        for order in vendor.shop.orders:
            order.time += timedelta(minutes=minutes)
            order.refunded = order.refunded and order.refunded + timedelta(minutes=minutes)

    shift(-47)
    vendor.export(path)
    shift(47)
    return path


@only_square
def test_an_export_with_another_clock_and_a_named_source_counts_once(vendor, home, tmp_path):
    add(home, on_another_clock(vendor, tmp_path / "export.csv"), source_name="Web")
    assert pulled(vendor, home).sources == ["Web"]
    assert totals(home) == vendor.shop.truth()


@only_square
def test_an_export_that_cannot_be_matched_is_refused_unless_it_is_another_source(vendor, home, tmp_path):
    vendor.exported_ids = "XY"
    add(home, on_another_clock(vendor, tmp_path / "export.csv"))
    status, (orders, net) = take(home, vendor.shop.now.date())[0]["square"], vendor.shop.truth()
    assert status.state == "failed" and "might count twice" in status.reason and totals(home) == (orders, net)
    (file := home / "regulars.toml").write_text(file.read_text().replace("url =", 'source = "Other"\nurl ='))
    pulled(vendor, home)
    assert totals(home) == (2 * orders, 2 * net)


@only_square
@pytest.mark.parametrize("export_first", [True, False])
def test_the_few_that_differ_in_id_time_and_amount_are_matched_by_their_goods_or_named(
    vendor, home, tmp_path, export_first, caplog
):
    vendor.exported_ids = "XY"
    late, taxed, strange = [one for one in vendor.shop.orders[50:] if not (one.refunded or one.cancelled)][:3]
    refunded = next(one for one in vendor.shop.orders[50:] if one.refunded)
    changes = {
        f"X{late.number}": {"Time": "23:59:00"},
        f"X{taxed.number}": {"Gross Sales": "$99.00", "Discounts": "$0.00", "Net Sales": "$99.00"},
        f"X{strange.number}": {"Time": "23:59:00", "Customer ID": "another"},
        f"Y{refunded.number}": {"Date": f"{refunded.refunded + timedelta(4):%Y-%m-%d}"},
    }
    exported = vendor.exported
    vendor.exported = lambda order: (row | changes.get(row["Transaction ID"], {}) for row in exported(order))
    steps = [lambda: add(home, vendor.export(tmp_path / "export.csv"), overlap="add"), lambda: pulled(vendor, home)]
    for step in steps if export_first else reversed(steps):
        step()
    assert totals(home)[0] == vendor.shop.truth()[0] + 1
    named = {f"{kind}{order.number}" for kinds, order in (("XS", strange), ("YR", refunded)) for kind in kinds}
    assert set(re.findall(r"'([XYSR]\d+)'", caplog.text)) == named
    changes = {f"X{strange.number}": {"Transaction ID": f"S{strange.number}"}}
    add(home, vendor.export(tmp_path / "export.csv"), overlap="correct")
    assert totals(home) == vendor.shop.truth()


@only_square
def test_an_order_that_square_cancels_after_its_refund_is_not_taken_off_twice(vendor, home):
    pulled(vendor, home)
    order = next(order for order in vendor.shop.orders if order.refunded)
    order.touched = vendor.shop.now = vendor.shop.now + timedelta(1)
    sale = vendor._sale
    vendor._sale = lambda one, time: sale(one, time) | ({"state": "CANCELED"} if one is order else {})
    assert pulled(vendor, home).known and totals(home) == vendor.shop.truth()


@one_vendor
def test_an_absent_order_stays_and_an_edited_one_is_replaced_whole(vendor, home):
    shop = vendor.shop
    pulled(vendor, home, 60)
    edited = next(o for o in shop.orders if len(o.lines) == 3 and not (o.refunded or o.cancelled))
    del edited.lines[1:]
    edited.touched = shop.now + timedelta(1)
    shop.go_to(67)
    truth = shop.truth()
    for order in [o for o in shop.orders[40:200] if not (o.refunded or o.cancelled or o is edited)][:30]:
        order.arrives += timedelta(999)
    added = pulled(vendor, home, 67)
    assert totals(home) == truth and added.removed == 0


@pytest.mark.parametrize("vendor", ["shopify", "square"], indirect=True)
def test_consent_is_current_even_with_no_new_order(vendor, home):
    shop, yes = vendor.shop, True if vendor.name == "shopify" else None
    pulled(vendor, home)
    assert consent(home) == {person.email: person.agrees and yes for person in shop.people}
    person = shop.people[1]
    person.agrees = False
    assert pulled(vendor, home).customers and consent(home)[person.email] is False
    shop.now += timedelta(1)
    person.agrees, person.answered = True, shop.now
    pulled(vendor, home)
    assert consent(home)[person.email] is bool(yes)


@one_vendor
def test_an_old_yes_never_lifts_a_refusal_from_another_table(vendor, home, tmp_path):
    person = vendor.shop.people[1]
    (table := tmp_path / "people.csv").write_text(f"email,consent\n{person.email},no\n")
    vendor.shop.go_to(50)
    export = vendor.export(tmp_path / "export.csv")
    for replace in (False, True):
        add(home, export, None if replace else table, replace=replace)
        pulled(vendor, home, 60)
        assert consent(home)[person.email] is False and consent(home)["person2@example.com"] is True
    pulled(vendor, home, 70)
    assert consent(home)[person.email] is False


@one_vendor
@pytest.mark.parametrize(("restored", "first_agreed"), [(False, True), (True, True), (True, False)])
def test_a_yes_that_was_heard_once_lifts_no_later_refusal(vendor, home, tmp_path, restored, first_agreed):
    shop, (first, second) = vendor.shop, vendor.shop.people[1:3]
    (table := tmp_path / "people.csv").write_text(f"email,consent\n{first.email},no\n")
    first.agrees = first_agreed
    pulled(vendor, home, analysed=restored)
    if restored:
        regulars.backup(home, tmp_path / "backup.zip")
    first.agrees, first.answered = True, shop.now + timedelta(1)
    shop.now += timedelta(2)  # with no new order
    pulled(vendor, home)
    add(home, customers=table)
    if restored:
        regulars.restore(tmp_path / "backup.zip", home, replace=True)
    for _ in range(2):
        pulled(vendor, home)
        assert (consent(home)[first.email], consent(home)[second.email]) == (False, True)
    shop.now = first.answered = shop.now + timedelta(1)
    pulled(vendor, home)
    assert consent(home)[first.email] is True


@one_vendor
def test_the_cursor_goes_back_with_undo_restore_and_replace(vendor, home, tmp_path):
    shop = vendor.shop
    shop.go_to(20)
    early = vendor.export(tmp_path / "early.csv")
    pulled(vendor, home, 50, analysed=True)
    regulars.backup(home, backup := tmp_path / "backup.zip")
    pulled(vendor, home, 70)
    regulars.imports(home, undo=True)
    pulled(vendor, home, 75)
    assert totals(home) == shop.truth() and vendor.served < 150
    regulars.restore(backup, home, replace=True)
    pulled(vendor, home, 80)
    assert totals(home) == shop.truth() and vendor.served < 170
    add(home, early, replace=True)
    pulled(vendor, home)
    assert totals(home) == shop.truth()
    with zipfile.ZipFile(backup) as archive:
        assert not any(b"hush" in archive.read(name) for name in archive.namelist())
    regulars.restore(backup, moved := vendor.connect(tmp_path / "moved"))
    pulled(vendor, moved)
    assert totals(moved) == shop.truth()
    assert [path.name for path in home.rglob("*") if path.is_file() and b"hush" in path.read_bytes()] == [".secrets"]


@pytest.mark.parametrize("vendor", ["shopify", "square"], indirect=True)
def test_an_erased_person_stays_out(vendor, home):
    shop, person = vendor.shop, vendor.shop.people[5]
    pulled(vendor, home, 50, analysed=True)
    shop.go_to(93)
    names = [person.email.encode(), b'"C5"']

    def waiting():
        return any(name in path.read_bytes() for path in (home / ".pulled").iterdir() for name in names)

    with pull(Folder(home), shop.now.date()):
        assert waiting()
    regulars.erase(home, person.email)
    assert not waiting()
    with pull(Folder(home), shop.now.date()):
        assert not waiting()
    pulled(vendor, home)
    shop.visible = [order for order in shop.visible if order.person is not person]
    assert totals(home) == shop.truth() and person.email not in consent(home)
    assert person.email not in load_history(Folder(home)).people["email"]


def test_three_systems_sit_side_by_side_and_one_failure_stops_no_other(tmp_path):
    shops = [SimulatedShop(days=30, seed=seed) for seed in range(3)]
    kinds = [kind(shop) for kind, shop in zip(VENDORS.values(), shops, strict=True)]
    with kinds[0] as first, kinds[1] as second, kinds[2] as third:
        for server in (first, second, third):
            home = server.connect(tmp_path / "shop")
        third.secrets = {"REGULARS_SQUARE_TOKEN": "another"}
        statuses, _ = take(home, shops[0].now.date())
        assert [status.state for status in statuses.values()] == ["ok", "ok", "failed"]
        del third.secrets
        statuses, _ = take(home, shops[0].now.date())
    assert [(status.state, status.news) for status in statuses.values()] == [("ok", False)] * 2 + [("ok", True)]
    assert totals(home) == pytest.approx(tuple(map(sum, zip(*(shop.truth() for shop in shops), strict=True))))
    assert consent(home)["person4@example.com"] is False


@one_vendor
def test_a_source_with_no_recent_order_is_stale(vendor, home):
    vendor.shop.go_to(100)
    status = take(home, vendor.shop.now.date())[0]["shopify"]
    assert (status.state, status.reason) == ("stale", "Its latest order is of 2024-03-30, 11 days ago.")
    assert totals(home) == vendor.shop.truth()
