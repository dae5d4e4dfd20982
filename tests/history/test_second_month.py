"""Exports change from month to month: columns come and go, stores are renamed, and some weeks are tiny."""

from datetime import datetime

import polars as pl
import pytest
from shopkeeping import daily

import regulars

JANUARY, FEBRUARY = daily("2025-01-01", "2025-01-31"), daily("2025-02-01", "2025-02-28")
BOTH = pl.concat([JANUARY, FEBRUARY])
ROW = pl.int_range(pl.len())


def at(table, store):
    return table if store is None else table.with_columns(store=pl.lit(store))


def totals(built):
    return built.receipt.orders, built.receipt.net


def of(table):
    return len(table), table["amount"].sum()


@pytest.mark.parametrize("kind", ["numbered", "guests", "no ids"])
@pytest.mark.parametrize(("before", "after"), [(None, "Main"), ("Main", None)])
def test_a_store_column_may_come_and_go(shop, before, after, kind):
    def export(table, store):
        return at(table.drop({"numbered": [], "guests": ["customer"], "no ids": ["order"]}[kind]), store)

    shop.add(export(JANUARY, before))
    assert totals(shop.add(export(BOTH, after))) == of(BOTH)


def test_a_store_that_is_renamed_beside_another_is_the_same_store(shop):
    def stores(table, first):
        return table.with_columns(
            store=pl.when(pl.col("order") % 100 < 3).then(pl.lit(first)).otherwise(pl.lit("South"))
        )

    shop.add(stores(JANUARY, "Nrth"))
    built = shop.add(stores(BOTH, "North"))
    assert (totals(built), built.receipt.warnings) == (of(BOTH), [])


def test_a_lone_store_under_a_new_name_is_pointed_out_and_can_be_corrected(shop):
    shop.add(at(JANUARY, "Main"))
    assert (
        "310 orders in export-1.csv are just like those of the store 'Main'"
        in shop.add(at(BOTH, "Main St")).receipt.warnings[0]
    )
    assert totals(shop.add(at(BOTH, "Main St"), overlap="correct")) == of(BOTH)


def test_stores_whose_guests_sometimes_buy_alike_stay_apart(shop):
    north = at(JANUARY.drop("customer"), "North")
    shop.add(north)
    south = at(north, "South").with_columns(amount=pl.when(ROW % 5 == 0).then("amount").otherwise(20.0))
    built = shop.add(south, overlap="correct")
    assert (built.receipt.orders, built.receipt.warnings) == (620, [])


def test_an_export_joins_the_named_source_whose_orders_it_repeats(shop):
    shop.add(JANUARY)
    shop.add(daily("2025-01-01", "2025-01-31", start=50), source_name="web")
    built = shop.add(daily("2025-01-25", "2025-02-28", start=50))
    assert (built.added.sources, built.receipt.orders) == (["web"], 900)


def test_a_new_name_for_a_source_is_pointed_out_and_can_be_corrected(shop):
    shop.add(JANUARY)
    assert "add the file again with --source 'orders'" in shop.add(BOTH, source_name="till").receipt.warnings[0]
    assert totals(shop.add(BOTH, source_name="orders")) == of(BOTH)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("start", ["2025-01-31", "2025-02-01"])
def test_next_months_export_keeps_a_late_refund_that_came_with_last_months(shop, start, order):
    refund = JANUARY[250].with_columns(-pl.col("amount"), time=datetime(2025, 2, 10, 12))
    for export in [pl.concat([JANUARY, refund]), daily(start, "2025-02-28")][::order]:
        built = shop.add(export)
    assert built.receipt.net == BOTH["amount"].sum() + refund["amount"].item()


def test_answers_hold_when_a_column_comes_or_goes(shop):
    def export(table, **more):
        return table.with_columns(pl.col("time").dt.to_string("%d/%m/%Y %H:%M"), Paid=pl.col("amount") / 2, **more)

    shop.add(export(JANUARY.head(50), via=1), map={"amount": "Paid", "channel": "via"}, date_order="dmy")
    receipt = shop.add(export(FEBRUARY.head(70), note=1)).receipt
    assert receipt.net_by_month == {
        "2025-01": JANUARY.head(50)["amount"].sum() / 2,
        "2025-02": FEBRUARY.head(70)["amount"].sum() / 2,
    }


def test_a_tiny_week_is_read_as_the_month_before_was(shop):
    def export(table):
        return table.with_columns(Name=pl.col("customer") + " Smith", refunded=(ROW % 9 == 0).cast(int)).rename(
            {"item": "sku"}
        )

    january = shop.add(export(JANUARY)).receipt.net
    built = shop.add(export(FEBRUARY.head(1)))
    assert set(built.orders.collect()["name"]) == {"Tea 0", "Tea 1", "Tea 2"}
    assert built.receipt.net == january  # the flag is no refund of 1.00


@pytest.mark.parametrize("order", [1, -1])
def test_an_order_with_only_its_day_is_the_one_that_another_export_times(shop, order):
    for export in [JANUARY.with_columns(pl.col("time").dt.date()), daily("2025-01-31", "2025-02-28")][::order]:
        built = shop.add(export)
    assert totals(built) == of(BOTH)


def test_correct_reaches_the_first_and_last_days_but_not_past_the_export(shop):
    seconds = JANUARY.drop("order").with_columns(pl.col("time") + pl.duration(seconds=17))
    shop.add(seconds)
    assert totals(shop.add(JANUARY.drop("order")[5:], overlap="correct")) == of(JANUARY)


def test_a_fix_on_the_last_day_replaces_the_wrong_row(shop):
    mistyped = JANUARY.drop("order").with_columns(amount=pl.when(ROW == 305).then(99_999.0).otherwise("amount"))
    shop.add(mistyped, huge_amounts="keep")
    assert totals(shop.add(JANUARY.drop("order"))) == of(JANUARY)


def test_an_order_moved_to_another_customer_and_added_to_counts_once(shop):
    shop.add(JANUARY)
    last = JANUARY.tail(1).with_columns(customer=pl.lit("right"))
    assert shop.add(pl.concat([JANUARY.head(-1), last, last.with_columns(item=pl.lit("Mug"))])).receipt.orders == 310


def test_the_word_on_an_overlap_makes_a_file_count_again(shop):
    for export in (JANUARY, JANUARY.with_columns(pl.col("amount") * 100), FEBRUARY):
        shop.add(export)
    assert totals(shop.add(JANUARY, overlap="correct")) == of(BOTH)
    assert shop.add(JANUARY, overlap="correct").added is None


def test_reading_a_file_again_brings_back_no_order_that_was_removed(shop):
    january = JANUARY.with_columns(via=pl.lit("web"))
    shop.add(january)
    shop.add(january.filter(~ROW.is_in([100, 101])))
    assert shop.add(january, map={"channel": "via"}).receipt.orders == 308


def test_a_file_and_its_copy_are_one_export(shop):
    assert shop.add(JANUARY, JANUARY).repeated == ["export-1.csv"]
    assert shop.add(JANUARY, source_name="till").receipt.orders == 310


def test_a_mistyped_day_goes_when_only_its_month_is_exported_again(shop):
    shop.add(
        BOTH.with_columns(time=pl.when(ROW == 400).then(datetime(2052, 2, 10)).otherwise("time")), as_of="2025-02-28"
    )
    assert totals(shop.add(FEBRUARY)) == of(BOTH)


SHOPIFY = "Name,Email,Created at,Subtotal,Location,Lineitem name,Lineitem quantity,Lineitem price\n"


def test_a_shopify_order_cut_after_its_first_line_is_one_order(shop):
    shop.add(SHOPIFY + "#1,k@x.example,2025-01-01 10:00,5,Main,A,1,5\n#2,j@x.example,2025-01-02 10:00,30,Main,A,1,10\n")
    built = shop.add(
        SHOPIFY + "#2,j@x.example,2025-01-02 10:00,,,B,1,20\n#3,k@x.example,2025-01-03 10:00,5,Main,A,1,5\n"
    )
    assert totals(built) == (3, 40)


def test_a_shopify_order_edited_where_two_exports_meet_is_not_two_halves(shop):
    order = "#2,j@x.example,2025-01-02 10:00,30,Main,A,1,10\n#2,j@x.example,2025-01-02 10:00,,,{},1,20\n"
    shop.add(SHOPIFY + "#1,k@x.example,2025-01-01 10:00,5,Main,A,1,5\n" + order.format("B"))
    built = shop.add(SHOPIFY + order.format("C") + "#3,k@x.example,2025-01-03 10:00,5,Main,A,1,5\n")
    assert built.orders.filter(order="#2").select("item", "amount").collect().rows() == [("A", 10), ("C", 20)]


def test_a_log_of_clicks_is_another_source_than_the_orders(shop):
    shop.add(
        JANUARY.drop("order", "amount").with_columns(
            action=pl.when(ROW % 2 == 0).then(pl.lit("click")).otherwise(pl.lit("buy"))
        )
    )
    assert shop.add(JANUARY.with_columns(pl.col("time") + pl.duration(hours=5))).added.sources == ["orders 2"]


def test_an_erasure_does_not_show_as_orders_lost_or_come_back_as_a_guest(shop):
    shop.add(JANUARY)
    regulars.erase(shop.path, "c5")
    built = shop.add(FEBRUARY, guests=["c5"])
    assert built.added.gained == len(FEBRUARY.filter(pl.col("customer") != "c5"))
