"""Exports that disagree with the history, and sources that sit side by side."""

import io
import sys
from datetime import datetime

import polars as pl
import pytest
from shopkeeping import daily

from regulars import InputError

JANUARY, FEBRUARY = daily("2025-01-01", "2025-01-31"), daily("2025-02-01", "2025-02-28")
MID_JANUARY = JANUARY["order"][155]


def changed(table, order, **cells):
    mine = pl.col("order") == order
    return table.with_columns(pl.when(mine).then(pl.lit(v)).otherwise(k).alias(k) for k, v in cells.items())


def refused(shop, *exports, match, **how):
    before = shop.files()
    with pytest.raises(InputError, match=match):
        shop.add(*exports, **how)
    assert shop.files() == before


@pytest.mark.parametrize(("status", "orders"), [("cancelled", 309), ("refunded", 310)])
def test_a_later_import_that_ends_no_earlier_wins(shop, status, orders):
    paid = JANUARY.with_columns(status=pl.lit("paid"))
    shop.add(paid)
    for order in (MID_JANUARY, JANUARY["order"][-1]):
        built = shop.add(changed(paid, order, status=status))
        assert (built.receipt.orders, shop.sales().get(str(order), 0)) == (orders, 0)


def test_one_that_ends_earlier_asks(shop):
    shop.add(changed(pl.concat([JANUARY, FEBRUARY]), MID_JANUARY, amount=100.0))
    refused(shop, JANUARY, match=rf"disagrees about 1 stored order \(such as '{MID_JANUARY}'\).*--overlap")
    shop.add(JANUARY, overlap="keep")
    assert shop.sales()[str(MID_JANUARY)] == 100
    shop.imports(undo=True)
    assert shop.add(JANUARY, overlap="correct").receipt.net == JANUARY["amount"].sum() + FEBRUARY["amount"].sum()


def test_an_older_export_does_not_remove_an_order_that_came_late(shop):
    shop.add(pl.concat([JANUARY, FEBRUARY]))
    refused(shop, JANUARY.filter(pl.col("order") != MID_JANUARY), match="ends later")


def test_a_fixed_export_corrects_the_days_strictly_inside_it(shop):
    shop.add(JANUARY)
    shop.add(FEBRUARY)
    gone = [JANUARY["order"][3], MID_JANUARY]
    built = shop.add(JANUARY.filter(~pl.col("order").is_in(gone)))
    assert [str(order) in shop.sales() for order in gone] == [True, False]
    assert (built.added.removed, built.added.gained, built.receipt.orders) == (1, -1, 589)


def test_a_fixed_row_without_an_id_replaces_the_wrong_one(shop):
    shop.add(changed(JANUARY, MID_JANUARY, amount=5000.0).drop("order"), huge_amounts="keep")
    assert shop.add(JANUARY.drop("order")).receipt.net == JANUARY["amount"].sum()


@pytest.mark.parametrize("typed", [datetime(1970, 1, 1), datetime(2024, 1, 16), datetime(2052, 1, 16)])
def test_a_mistyped_day_goes_when_the_export_is_fixed(shop, typed):
    shop.add(changed(JANUARY, MID_JANUARY, time=typed), as_of="2025-01-31", stray_dates="keep")
    receipt = shop.add(JANUARY).receipt
    assert (receipt.orders, str(receipt.first_day), str(receipt.last_day)) == (310, "2025-01-01", "2025-01-31")


def test_a_skipped_row_goes_when_the_export_is_fixed(shop):
    rows = "order,date,amount\n1,2025-01-01,5\n2,{},7\n3,2025-01-03,5\n"
    assert shop.add(rows.format("soon"), unreadable="skip").receipt.warnings
    receipt = shop.add(rows.format("2025-01-02")).receipt
    assert (receipt.net, receipt.warnings) == (17, [])


@pytest.mark.parametrize("day", [5, 25, 29])
@pytest.mark.parametrize("old", ["stray", "refunded", "refund row", "cancelled"])
def test_strays_and_refunds_of_old_orders_do_not_stretch_the_span(shop, old, day):
    january, february = (month.with_columns(status=pl.lit("paid")) for month in (JANUARY, FEBRUARY))
    order = january[(day - 1) * 10]
    listed = {
        "stray": order.with_columns(order=pl.lit(1, pl.Int64)),
        "refund row": order.with_columns(-pl.col("amount")),
    }.get(old, order.with_columns(status=pl.lit(old)))
    if (old, day) == ("stray", 29):  # two empty days could be a weekend, so it asks
        shop.add(january)
        return refused(shop, pl.concat([listed, february]), match="lacks 20 stored orders")
    shop.add(january)
    built = shop.add(pl.concat([listed, february]))
    worth = order["amount"].item() * (1 if old == "stray" else -1)
    assert (built.added.removed, str(built.added.first_day)) == (0, "2025-02-01")
    assert built.receipt.net == JANUARY["amount"].sum() + FEBRUARY["amount"].sum() + worth


def test_a_late_refund_row_does_not_stretch_the_span_over_the_next_month(shop):
    shop.add(JANUARY, FEBRUARY)
    refund = JANUARY[5].with_columns(-pl.col("amount"), time=datetime(2025, 2, 20))
    assert shop.add(pl.concat([JANUARY, refund])).receipt.orders == 590


def test_an_implausible_silence_in_an_export_corrects_nothing(shop):
    shop.add(JANUARY)
    built = shop.add(JANUARY.filter(~pl.col("time").dt.day().is_between(10, 20)))
    assert (built.receipt.orders, built.receipt.coverage.gaps) == (310, [])


@pytest.mark.parametrize(
    ("how", "orders"),
    [
        ({"overlap": "add"}, 310),
        ({"overlap": "keep"}, 310),
        ({"overlap": "correct"}, 156),
        ({"source_name": "web"}, 465),
    ],
)
def test_a_filtered_export_asks(shop, how, orders):
    shop.add(JANUARY)
    filtered = JANUARY.filter(pl.col("order") % 2 == 1)
    refused(shop, filtered, match="lacks 145 stored orders.*--overlap add.*--overlap correct.*--source NAME")
    assert shop.add(filtered, **how).receipt.orders == orders


def test_adding_an_export_of_some_products_keeps_the_other_lines(shop):
    both = pl.concat([JANUARY, JANUARY.with_columns(item=pl.lit("Mug"))]).sort("order")
    shop.add(both)
    assert shop.add(both.filter(item="Mug").slice(0, 300), overlap="add").receipt.net == both["amount"].sum()


def test_another_shops_export_asks_even_with_the_same_numbers(shop):
    shop.add(JANUARY)
    refused(shop, daily("2025-01-01", "2025-01-31", start=5), match="another shop's")
    theirs = JANUARY.with_columns(customer="x" + pl.col("customer"), item=pl.lit("Nail"))
    refused(shop, theirs, match="another shop's")


@pytest.mark.parametrize(
    "less",
    [
        lambda both: both.drop("customer"),
        lambda both: both.with_columns(customer=pl.when(pl.col("order") % 2 == 0).then("customer")),
        lambda both: both.filter(item="Mug"),
        lambda both: both.group_by("order", "time", "customer", maintain_order=True).agg(pl.sum("amount")),
    ],
)
def test_a_poorer_export_does_not_quietly_replace_the_orders(shop, less):
    both = pl.concat([JANUARY, JANUARY.with_columns(item=pl.lit("Mug"))]).sort("order")
    shop.add(both)
    refused(shop, less(both), match="without some lines, the customer or the products")


def test_a_new_week_that_lacks_a_column_is_warned_of(shop):
    shop.add(JANUARY)
    assert "does not give the customer, as export-0.csv did" in shop.add(FEBRUARY.drop("customer")).receipt.warnings[0]


def test_an_export_on_another_clock_repeats_its_orders(shop):
    shop.add(JANUARY)
    shifted = pl.concat([JANUARY.tail(20), FEBRUARY]).with_columns(pl.col("time").dt.offset_by("-5h"))
    assert shop.add(shifted).receipt.orders == len(JANUARY) + len(FEBRUARY)


def test_a_regular_may_have_the_days_first_number_every_day(shop):
    for day, clock in (("06", "07:05"), ("07", "07:01")):
        built = shop.add(f"order,time,customer,item,amount\n1,2025-01-{day} {clock},ann,Tea,3\n")
    assert built.receipt.orders == 2


@pytest.mark.parametrize("dropped", [[], ["customer"]])
def test_rows_without_ids_are_known_again_without_their_seconds(shop, dropped):
    shop.add(JANUARY.drop("order", *dropped).with_columns(pl.col("time").dt.offset_by("17s")))
    again = pl.concat([JANUARY.tail(10), FEBRUARY]).drop("order", *dropped)
    assert shop.add(again).receipt.net == JANUARY["amount"].sum() + FEBRUARY["amount"].sum()


def test_a_till_whose_headers_change_stays_one_source_if_its_orders_show_it(shop):
    renamed = {"order": "receipt no", "time": "date", "customer": "customer id", "amount": "line total"}
    shop.add(JANUARY)
    built = shop.add(pl.concat([JANUARY.tail(30), FEBRUARY]).rename(renamed))
    assert ([source.source for source in shop.imports().sources], built.receipt.warnings) == (["orders"], [])
    shop.add(JANUARY, replace=True)
    assert "New source: orders 2." in str(shop.add(FEBRUARY.rename(renamed)))
    shop.add(FEBRUARY.rename(renamed), source_name="orders")
    assert ([source.source for source in shop.imports().sources], shop.imports().gaps) == (["orders"], [])


def test_the_question_is_asked_at_a_terminal(shop, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    shop.add(JANUARY)
    monkeypatch.setattr(sys, "stdin", Terminal("4\nmarket stall\n"))
    monkeypatch.setattr(sys, "stderr", Terminal())
    assert shop.add(daily("2025-01-01", "2025-01-31", start=50)).added.sources == ["market stall"]


def test_stores_and_layouts_are_sources_of_their_own(shop):
    till = JANUARY.with_columns(pl.col("time").dt.date(), customer=None)
    shop.add(till.with_columns(store=pl.lit("North")))
    shop.add(till.with_columns(store=pl.lit("South")))
    web = till.with_columns(amount=pl.col("amount") + 1).rename({"order": "Receipt", "time": "Date", "amount": "Sales"})
    shop.add(till)
    built = shop.add(web)
    assert built.receipt.orders == 4 * 310
    assert [(one.source, one.stores) for one in shop.imports().sources] == [
        ("orders", ["North", "South"]),
        ("orders 2", []),
    ]


def test_a_column_more_is_the_same_source_and_another_layout_repeats_no_order(shop):
    shop.add(JANUARY)
    assert shop.add(JANUARY.filter(pl.col("order") != MID_JANUARY).with_columns(note=1)).added.removed == 1
    renamed = JANUARY.rename({"order": "Invoice", "time": "Date", "customer": "Client"})
    assert shop.add(renamed).receipt.orders == 310


def test_named_sources_never_touch_each_other(shop):
    shop.add(JANUARY, source_name="Till 1")
    shop.add(JANUARY.with_columns(amount=1), source_name="Till 2")
    refused(shop, FEBRUARY, match="'Till 1', 'Till 2'.*--source")
    built = shop.add(JANUARY.filter(pl.col("order") != MID_JANUARY), source_name="till 1")
    assert dict(built.orders.group_by("source").len().collect().iter_rows()) == {"Till 1": 309, "Till 2": 310}


def test_leaving_out_the_name_of_the_only_source_doubles_nothing(shop):
    shop.add(JANUARY, source_name="Till")
    assert shop.add(daily("2025-01-25", "2025-02-28")).receipt.orders == 590
    assert shop.add(daily("2025-01-01", "2025-01-31", start=50)).added.sources == ["orders"]


def test_the_same_file_with_other_settings_replaces_its_import(shop):
    rows = "order,date,who,amount\n1,01/02/2025,k,5\n2,02/02/2025,j,7\n3,03/02/2025,k,9\n"
    assert str(shop.add(rows, date_order="mdy").receipt.last_day) == "2025-03-02"
    shop.add("order,date,who,amount\n9,2025-03-20,k,1\n")
    receipt = shop.add(rows, date_order="dmy", map={"customer": "who"}).receipt
    assert (receipt.orders, receipt.customers, str(receipt.first_day)) == (4, 2, "2025-02-01")
    assert shop.add(rows, source_name="Old till").receipt.orders == 4


def test_a_list_of_customers_is_not_added_as_orders(shop):
    shop.add(JANUARY)
    refused(shop, "customer,created at\nk,2025-02-01\n", match="--customers")
