"""What a shop keeps beside its orders: people, consent, the catalogue and the answers about its files."""

import polars as pl
import pytest
from shopkeeping import daily

import regulars
from regulars import InputError

JANUARY, FEBRUARY = daily("2025-01-01", "2025-01-31"), daily("2025-02-01", "2025-02-28")
YES, NO = ({"consent": pl.lit(word)} for word in ("yes", "no"))
C1_SAYS_NO = {"consent": pl.when(pl.col("customer") == "c1").then(pl.lit("no")).otherwise(pl.lit("yes"))}


def people(shop):
    table = pl.read_parquet(regulars.load(shop.path).build / "people.parquet")
    return table.rows_by_key("customer", named=True, unique=True)


def products(shop):
    return pl.read_parquet(regulars.load(shop.path).build / "items.parquet").rows_by_key(
        "item", named=True, unique=True
    )


def refusing(shop):
    """How many a campaign would leave out as having refused, if all whose consent is unknown were vouched for."""
    return regulars.plan_campaign(shop.path, "look", assume_consent=True, dry_run=True).left_out.get("refused", 0)


def test_this_months_export_keeps_last_months_customers(shop):
    shop.add(JANUARY.with_columns(customer="old " + pl.col("customer")))
    built = shop.add(FEBRUARY)
    assert (len(built.customers), built.receipt.orders) == (74, 590)


def test_as_of_hides_later_orders_and_keeps_them(shop):
    hidden = shop.add(JANUARY, FEBRUARY, as_of="2025-01-10")
    assert (hidden.receipt.orders, len(hidden.orders.collect()), hidden.added.orders) == (100, 100, 590)
    assert shop.add().receipt.orders == 590


def test_a_hidden_row_that_cannot_be_read_is_asked_about_once_it_shows(shop):
    shop.add("order,date,amount\n1,2025-01-01,5\n2,2025-01-02,five\n", as_of="2025-01-01")
    with pytest.raises(InputError, match="line 3 has 'five'"):
        shop.add()
    assert shop.add(unreadable="skip").receipt.net == 5


def test_the_orders_are_clean_lines_with_the_shops_own_ids(shop):
    rows = "007,0012,2025-01-01 10:00,T1,Tea,2,8\n007,0012,2025-01-01 10:00,P,Postage,1,3\n"
    rows += ",C9,2025-01-02 11:00,T1,Tea,-1,-4\n"
    orders = shop.add("customer,order,time,sku,product name,quantity,amount\n" + rows).orders
    assert isinstance(orders, pl.LazyFrame)
    columns = "customer", "order", "item", "name", "quantity", "amount", "purchase", "source"
    assert orders.sort("time").select(columns).collect().rows() == [
        ("007", "0012", "T1", "Tea", 2, 8, True, "orders"),
        (None, "C9", "T1", "Tea", -1, -4, False, "orders"),
    ]


def test_settings_edited_later_apply_to_the_whole_history(shop):
    shop.add(JANUARY)
    (shop.path / "regulars.toml").write_text('[input]\nguests = ["c1"]\nfees = ["Tea 0"]\n')
    built = shop.add()
    assert "c1" not in built.customers["customer"]
    assert built.receipt.net == JANUARY.filter(pl.col("item") != "Tea 0")["amount"].sum()
    (shop.path / "regulars.toml").unlink()
    assert (shop.add().receipt.customers, shop.add().receipt.net) == (37, JANUARY["amount"].sum())


def test_a_second_currency_is_never_added_to_the_first(shop):
    shop.add("order,date,amount,currency\n1,2025-01-01,100,SEK\n")
    with pytest.raises(InputError, match="--rate"):
        shop.add(euros := "order,date,amount,currency\n2,2025-01-02,10,EUR\n")
    assert shop.add(euros, rate={"EUR": 1, "SEK": 0.1}).receipt.net == 20 == shop.add().receipt.net


def test_a_refusal_in_a_customer_table_outlasts_everything_but_a_newer_table(shop):
    shop.add(JANUARY.with_columns(**YES), customers=(old := "customer,consent\nc1,yes\nc2,yes\n"))
    shop.add(customers="customer,consent\nc1,no\n")
    assert refusing(shop) == 1
    for change in (
        shop.add,
        lambda: shop.add(FEBRUARY.with_columns(**YES)),
        lambda: shop.add(customers=old),
        lambda: shop.add(customers="customer,consent,tier\nc1,,gold\n"),
        lambda: shop.add(FEBRUARY.with_columns(**YES), customers="customer,consent\nc1,yes\n", replace=True),
        lambda: shop.imports(undo=True),
    ):
        change()
        assert (refusing(shop), people(shop)["c1"]["consent"]) == (1, False)
    shop.add(customers="customer,consent\nc1,yes\nc3,yes\n")
    assert refusing(shop) == 0
    shop.imports(undo=True)
    assert refusing(shop) == 1


def test_undoing_the_import_that_brought_a_refusal_keeps_it(shop):
    shop.add(JANUARY.with_columns(**YES))
    shop.add(FEBRUARY.with_columns(**C1_SAYS_NO))
    shop.imports(undo=True)
    assert refusing(shop) == 1
    shop.add()
    assert (refusing(shop), people(shop)["c1"]["consent"]) == (1, False)
    shop.add(daily("2025-03-01", "2025-03-10").with_columns(**YES))
    assert refusing(shop) == 0


def test_a_refusal_follows_the_address_when_the_ids_change(shop):
    addressed = JANUARY.with_columns(email=pl.col("customer") + "@x.example")
    shop.add(addressed.with_columns(**C1_SAYS_NO))
    shop.add(addressed.with_columns(customer="new " + pl.col("customer")), replace=True)
    assert refusing(shop) == 1


def test_a_refusal_after_the_as_of_day_holds(shop):
    shop.add(JANUARY.with_columns(**YES), FEBRUARY.with_columns(**C1_SAYS_NO), as_of="2025-01-31")
    assert refusing(shop) == 1


def test_a_later_order_can_refuse_what_a_table_allowed(shop):
    shop.add(JANUARY.with_columns(**NO), customers=JANUARY.select(pl.col("customer").unique(), **YES))
    assert refusing(shop) == 0
    shop.add(FEBRUARY.with_columns(**C1_SAYS_NO))
    assert refusing(shop) == 1


def test_an_export_that_shows_current_consent_on_old_orders_is_heard_both_ways(shop):
    shop.add(JANUARY.with_columns(**YES), customers="customer,consent\nc1,yes\n")
    shop.add(JANUARY.with_columns(**C1_SAYS_NO))
    assert refusing(shop) == 1
    shop.add(JANUARY.with_columns(**YES, note=1))
    assert refusing(shop) == 0


def test_an_export_without_the_columns_forgets_no_address_or_refusal(shop):
    shop.add(JANUARY.with_columns(**C1_SAYS_NO, email=pl.col("customer") + "@x.example"))
    for _ in ("the import", "a rebuild"):
        shop.add(pl.concat([JANUARY, FEBRUARY]))
        assert (people(shop)["c2"], refusing(shop)) == ({"email": "c2@x.example", "consent": True}, 1)


def test_customer_tables_add_up_and_the_latest_address_wins(shop):
    addressed = JANUARY.with_columns(email=pl.col("customer") + "@till.example")
    shop.add(addressed, customers="customer,email,tier\nc1,c1@club.example,gold\nc2,c2@club.example,tin\n")
    moved = pl.when(pl.col("customer") == "c2").then(pl.lit("@new.example")).otherwise(pl.lit("@till.example"))
    shop.add(FEBRUARY.with_columns(email=pl.col("customer") + moved))
    shop.add(customers="customer,tier\nc1,iron\nc3,lead\n")
    assert [tuple(people(shop)[one].values()) for one in ("c1", "c2", "c3")] == [
        ("c1@club.example", "iron"),
        ("c2@new.example", "tin"),
        ("c3@till.example", "lead"),
    ]


def test_the_catalogue_is_kept_and_the_latest_names_win(shop):
    def named(orders, *renamed):
        name = pl.when(pl.col("item").is_in(renamed)).then(pl.lit("New ")).otherwise(pl.lit("Old ")) + pl.col("item")
        return orders.with_columns(name.alias("product name")).rename({"item": "sku"})

    shop.add(named(JANUARY), items="sku,name,cost\nTea 0,Listed 0,1\nTea 1,Listed 1,2\nPot,Pot,3\n")
    shop.add(named(FEBRUARY.head(20), "Tea 1", "Tea 2"))
    names = {"Pot": "Pot", "Tea 0": "Listed 0", "Tea 1": "New Tea 1", "Tea 2": "New Tea 2"}
    assert {item: row["name"] for item, row in products(shop).items()} == names
    shop.add(items="sku,name\nTea 1,Listed again\n")
    assert [(row["name"], row["cost"]) for row in products(shop).values()] == [
        ("Listed 0", 1),
        ("Listed again", 2),
        ("New Tea 2", None),
    ]


@pytest.mark.parametrize("written", [False, True])
def test_a_year_is_not_applied_to_the_next_file(shop, written):
    this, following = (f"order,date,amount\n{n},25 Mar,5\n" for n in (1, 2))
    if written:
        shop.path.mkdir()
        (shop.path / "regulars.toml").write_text("[input]\nyear = 2024\n")
    first = shop.add(this, year=None if written else 2024).receipt
    assert "taken to be in 2024." in " ".join(first.assumptions)
    assert shop.add(this).added is None
    with pytest.raises(InputError, match="--year"):
        shop.add(following)
    assert list(shop.add(following, year=2025).receipt.net_by_month) == ["2024-03", "2025-03"]


def test_each_layout_keeps_its_own_answers(shop):
    till, web = "Bon,Wann,Wer,Betrag\n{0},0{0}.02.2025,k,5\n", "order,when,amount\n{0},02/0{0}/2025,7\n"
    shop.add(till.format(1), map={"time": "Wann", "customer": "Wer"}, date_order="dmy")
    shop.add(web.format(1), map={"time": "when"}, date_order="mdy")
    shop.add(till.format(3))
    receipt = shop.add(till.format(4), web.format(4)).receipt
    assert (receipt.orders, receipt.customers, receipt.net_by_month) == (5, 1, {"2025-02": 29})


def test_a_repeated_table_can_refuse_again_but_not_agree_again(shop):
    no, yes = (f"customer,consent\nc1,{word}\nc2,yes\n" for word in ("no", "yes"))
    for table, refusals in [(no, 1), (yes, 0), (no, 1), (yes, 1)]:
        shop.add(JANUARY, customers=table)
        assert refusing(shop) == refusals
    shop.add(JANUARY, replace=True)
    shop.add(customers=yes)
    assert (refusing(shop), people(shop)["c2"]["consent"]) == (1, True)


def test_a_customer_tables_columns_are_known_whatever_export_came_last(shop):
    shop.add(JANUARY, customers="customer,Wants news\nc1,yes\n", map={"customers.consent": "Wants news"})
    shop.add(FEBRUARY.rename({"order": "invoice", "amount": "net amount"}))
    shop.add(customers="customer,Wants news\nc1,no\n")
    assert refusing(shop) == 1


def test_a_new_name_on_every_old_order_wins_over_the_catalogue(shop):
    orders = JANUARY.select(pl.exclude("item"), sku=pl.lit("T"))
    shop.add(orders.with_columns(title=pl.lit("Old")), items="sku,name\nT,Listed\n")
    assert products(shop)["T"]["name"] == "Listed"
    shop.add(orders.with_columns(title=pl.lit("New")))
    assert products(shop)["T"]["name"] == "New"
