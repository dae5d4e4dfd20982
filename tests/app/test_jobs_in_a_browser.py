"""Each of an owner's jobs, from the first click to what the shop then holds."""

import os
import re
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager
from datetime import timedelta

import polars as pl
import pytest
from app_words import TERMINAL
from playwright.sync_api import expect
from serving import client_of, eventually
from standins import VENDORS, SimulatedShop

import regulars
from regulars.app.desk import Desk, OpenShop
from regulars.core.progress import working
from regulars.pipeline.pulling import connect_settings
from regulars.store.folder import Folder

TILL = "order,date,customer,product,amount,status\n" + "".join(
    f"{n},2025-03-{1 + n % 28:02},c{n % 30},<b>Tea</b>,{n % 7 + 2},{'Layaway' if n % 10 == 0 else 'paid'}\n"
    for n in range(100)
)


@contextmanager
def leaving(page, *, for_progress=False):
    """Ends when another page has loaded, with its scripts. A job's progress counts as one only if asked for."""
    page.evaluate("document.body.classList.add('left')")
    yield
    progress = ":has(progress)" if for_progress else ":not(:has(progress))"
    page.locator(f"body:not(.left){progress} #outage").wait_for(state="attached")  # the last thing on a page
    page.wait_for_load_state()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name, times=1, **until):
    with leaving(page, **until):
        button(page, name).click(click_count=times)


def follow(page, name):
    with leaving(page):
        page.get_by_role("main").get_by_role("link", name=name).first.click()


def drop(page, files):
    with leaving(page):
        page.get_by_label("Order exports").set_input_files(files)


def said(page, words):
    expect(page.locator(".done")).to_contain_text(words)


def downloaded(page):
    with page.expect_download() as download:
        page.locator(".done a").click()
    return download.value.path()


def file(name, text):
    return {"name": name, "mimeType": "", "buffer": text.encode()}


def second_tab(page):
    (other := page.context.new_page()).goto(page.url)
    return other


def test_from_nothing_through_a_question_and_the_receipt(visit, tmp_path):
    page = visit(shop := tmp_path / "new")
    assert "token" not in page.url
    follow(page, "Add my files")
    page.context.set_offline(True)
    page.get_by_label("Order exports").set_input_files(file("a.csv", TILL))
    expect(page.locator("#sending")).to_contain_text("not answering")
    page.context.set_offline(False)
    drop(page, file("a.csv", TILL))
    press(page, "Check the files")
    expect(page.get_by_role("group", name="The rows in question")).to_contain_text("Layaway")
    page.get_by_label(re.compile("layaway: cancelled", re.I)).check()
    press(page, "Continue")
    expect(page.locator(".lead")).to_contain_text("90 orders")
    expect(page.get_by_text("Best seller")).to_contain_text("<b>Tea</b>")
    assert not shop.exists()

    other = second_tab(page)
    page.get_by_label("Your shop's name").fill("Tea room")
    page.get_by_role("textbox", name="Currency").fill("GBP")
    press(page, "Add to my shop", 2)
    said(page, "The history now holds 90 orders")
    press(other, "Add to my shop")
    expect(other.get_by_role("alert")).to_contain_text("another tab")
    assert len(regulars.imports(shop).imports) == 1
    assert (regulars.load(shop).summary.title, Folder(shop).current_id()) == ("Tea room", "000001")
    assert regulars.load(shop).currency == "GBP"


def test_a_weeks_dates_are_read_as_the_history_showed_without_a_question(visit, tmp_path):
    def days(*these):
        return "order,date,customer,total\n" + "".join(f"{day},{day:02}/03/2025,C{day % 3},20.50\n" for day in these)

    (earlier := tmp_path / "earlier.csv").write_text(days(*range(13, 32)).replace("/03/", "/01/"))
    regulars.build(earlier, shop := tmp_path / "shop", only=["value"])
    page = visit(shop, "/add")
    drop(page, file("week.csv", days(*range(3, 10))))
    press(page, "Check the files")
    expect(page.locator(".lead")).to_contain_text("2025-03-09")


def test_a_wrong_file_and_a_wrong_answer_can_be_taken_back(visit, tmp_path):
    page = visit(tmp_path / "new", "/add")
    orders = "customer,date,amount\na,03/04/2025,5\nb,05/04/2025,6\n"
    drop(page, [file("a.csv", orders), file("0.csv", "customer,date\n")])
    press(page, "Remove 0.csv")
    expect(page.get_by_text("0.csv")).to_have_count(0)
    press(page, "Check the files")
    expect(page.get_by_role("group", name="The rows in question")).to_contain_text("03/04/2025")
    for answer, day in ("month first", "2025-03-04"), ("day first", "2025-04-03"):
        page.get_by_label(answer).check()
        press(page, "Continue")
        expect(page.locator(".lead")).to_contain_text(day)
        press(page, "Take back my answers")


def test_the_demo_survives_a_reload_can_be_cancelled_and_leaves_the_shop_empty(visit, built, tmp_path, monkeypatch):
    go_on = threading.Event()

    def demo(path):
        with working("Simulating"):
            go_on.wait(120)
        with working("Copying"):
            shutil.copytree(built / "shop", path)

    monkeypatch.setattr("regulars.app.screens.adding.demo", demo)
    page = visit(shop := tmp_path / "new")
    press(page, "Try the demo", for_progress=True)
    expect(page.get_by_role("listitem")).to_have_text("Simulating")
    page.reload()
    page.context.set_offline(True)
    expect(page.locator("[data-watch]")).to_contain_text("not answering")
    page.context.set_offline(False)
    expect(page.get_by_role("listitem")).to_have_text("Simulating")
    press(page, "Cancel", for_progress=True)
    expect(page.get_by_text("Stopping")).to_be_visible()
    with leaving(page):
        go_on.set()
    said(page, "Cancelled")
    press(page, "Try the demo")
    expect(page.locator("h2")).to_have_text("This week")
    press(page, "Use my own orders")
    expect(page.get_by_text("No orders yet")).to_be_visible()
    assert not shop.exists()


def test_a_campaign_from_its_count_to_its_verdict_and_undoing_the_import(visit, shop, built, chain):
    expected = regulars.plan_campaign(shop, "x", stage="active", holdout=0.5, consented_only=True, dry_run=True)
    page, count = visit(shop, "/campaigns/new"), "[data-count]"  # only now, as its count takes the shop's lock too
    page.get_by_label("Active").check()
    page.get_by_label("Held out, %").fill("50")
    page.get_by_label("If consent is not known").select_option("consented_only")
    expect(page.locator(count)).to_contain_text(re.compile(rf"To mail\s*{expected.mailed}\s*Held out"))
    expect(page.locator(count)).to_contain_text(f"about {expected.detectable.extra_orders:,.0f} extra orders")

    page.get_by_label("Name", exact=True).fill("no/good")
    press(page, "Plan it and get the list")
    expect(page.get_by_label("Name", exact=True)).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label("Active")).to_be_checked()
    page.get_by_label("Name", exact=True).fill("Advent")
    page.get_by_label("Mail tool").select_option("klaviyo")
    refuser = (
        regulars.load(shop).customers.join(chain.people.filter("consent"), on="customer").filter(stage="active")[0]
    )
    page.get_by_text("Newer consent").click()
    page.get_by_label("People who unsubscribed").set_input_files(file("no.csv", f"email\n{refuser['email'].item()}\n"))
    press(page, "Plan it and get the list", 2)
    said(page, "is ready")
    (campaign,) = regulars.list_campaigns(shop).campaigns
    assert len(pl.read_csv(downloaded(page))) == campaign.mailed > 20
    assert campaign.mailed + campaign.held_out == expected.mailed + expected.held_out - 1
    assert regulars.customer(shop, refuser["customer"].item()).consent is False

    page.goto("/add")
    drop(page, built / "december.csv")
    press(page, "Check the files")
    expect(page.get_by_role("main")).not_to_contain_text("Lists that a mail program can use")  # it has the addresses
    press(page, "Add to my shop")
    said(page, "Advent")
    expect(page.locator("h1")).to_have_text("<i>Luigi</i>")
    page.goto("/campaigns")
    follow(page, "Advent")
    (campaign,) = regulars.list_campaigns(shop).campaigns
    assert campaign.finished
    expect(page.locator(".badge")).to_have_text(campaign.status.capitalize())

    page.goto("/data")
    expect(page.get_by_role("group", name="Days covered")).to_contain_text("2024-12-31")
    for tab in (page, other := second_tab(page)):
        tab.get_by_text("Undo the last import").click()
    press(page, "Take it back")
    said(page, "Took back december.csv")
    press(other, "Take it back")
    expect(other.get_by_role("alert")).to_contain_text("nothing was taken back")
    assert len(regulars.imports(shop).imports) == 1


def test_every_screen_in_the_menu_draws_its_charts_and_fits_a_phone(visit, shop):
    page, charts = visit(shop, viewport={"width": 390, "height": 800}), 0
    for address in page.locator("nav a").evaluate_all("links => links.map((link) => link.pathname)"):
        page.goto(address)
        expect(page.locator(".chart:visible:not(:has(svg))")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, address
        charts += page.locator(".chart svg").count() > 0
    assert charts > 8


def test_another_period_and_grouping_and_the_customers_behind_a_figure(visit, shop):
    page = visit(shop, "/pages/what-changed")
    page.get_by_text("Choose another period").click()
    page.get_by_label("Month", exact=True).fill("2024-06")
    press(page, "Show the month")
    expect(page.locator(".lead")).to_contain_text("June 2024 brought")
    page.get_by_label("From", exact=True).fill("2024-05-01")
    page.get_by_label("To", exact=True).fill("2024-04-01")
    press(page, "Show these days")
    expect(page.get_by_role("alert")).to_contain_text("before “From”")
    page.goto("/pages/new-customers")
    page.get_by_text("When does a new customer pay back?").click()
    page.get_by_label("Advertising spend").set_input_files(file("ads.csv", "month,spend\n2024-08,700\n2024-09,534\n"))
    press(page, "Show the payback")
    expect(page.get_by_role("main")).to_contain_text(re.compile(r"1,234\S* of advertising"))
    page.goto("/pages/stores-and-channels")
    page.get_by_label("Group by").select_option("channel")
    press(page, "Show")
    expect(page.get_by_role("columnheader", name="Store")).to_have_count(0)
    follow(page, "app")
    theirs = regulars.load(shop).customers.filter(channel="app")
    expect(page.locator("h3")).to_have_text(f"{len(theirs)} customers")
    with leaving(page):
        page.locator("td a").first.click()
    expect(page.locator("h2")).to_have_text(f"Customer {theirs.sort('spend')['customer'][-1]}")
    page.goto("/customers?stage=slipping")
    slipping = regulars.load(shop).customers.filter(stage="slipping")
    expect(page.locator("td a").first).to_have_text(slipping.sort("value_at_risk")["customer"][-1])


def test_finding_and_erasing_a_customer_by_keyboard_on_a_phone(visit, shop):
    who = regulars.load(shop).customers["customer"][0]
    page = visit(shop, "/data", viewport={"width": 390, "height": 800})

    def key_to(text):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("(e = document.activeElement).labels?.[0]?.innerText ?? e.innerText").strip() == text:
                return
        pytest.fail(f"{text} cannot be reached")

    def enter(text):
        key_to(text)
        page.keyboard.press("Enter")

    enter("Menu")
    with leaving(page):
        enter("Customers")
    key_to("Id, email address or phone number")
    with leaving(page):
        page.keyboard.type(regulars.customer(shop, who).email + "\n")
    expect(page.locator("h2")).to_have_text(f"Customer {who}")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    enter("Erase this customer")
    assert page.request.put("/add/source?name=again.csv", data=who).ok
    with leaving(page):
        enter("Erase for good")
    said(page, "Erased 1 customer")
    said(page, "files that were waiting to be added")
    assert "again.csv" not in page.request.get("/add").text()
    assert who not in regulars.load(shop).customers["customer"]
    page.goto(f"/customer?customer={who}")
    expect(page.get_by_role("alert")).to_contain_text("No customer")


def test_a_long_list_of_stores_is_searched_and_passed_in_two_tabs(visit, built, tmp_path):
    orders = pl.read_csv(built / "orders.csv", infer_schema=False)
    stores = pl.format("Café {}", pl.col("customer").rank("dense").fill_null(0) % 30)
    shop = regulars.build(orders.with_columns(store=stores), tmp_path / "many", only="segments")
    page = visit(shop.folder.path, "/customers")
    page.get_by_text("By place").click()
    (group := page.get_by_role("group", name="Store")).get_by_role("searchbox").focus()
    for key in ("Tab", "ArrowRight", "Space", "Tab"):
        page.keyboard.press(key)
    expect(group.locator(":focus")).to_have_count(0)
    group.get_by_role("searchbox").fill("cafe 17")
    for key in ("Enter", "Space"):  # Enter must not send the form
        page.keyboard.press(key)
    expect(group.get_by_role("checkbox")).to_have_count(2)
    with leaving(page):
        page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_contain_text("Store: Café 1 or Café 17")


def test_editing_previewing_and_approving_the_week(visit, shop):
    mine = "# mine\n[week]\ncap_days = 7 # usual\n\n[week.messages.hello]\n# by email\ncost = 0.02 # each\n"
    (settings := shop / "regulars.toml").write_text(mine)
    page = visit(shop, "/week")
    follow(page, "Edit hello")
    page.get_by_label("Cost of one message").fill("0.03")
    press(page, "Save the message")
    follow(page, "Add a message")
    for label, text in {"Name": "20% off, or £2.50!", "Cost of one message": "0.05", "Discount, %": "20"}.items():
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Save the message")
    page.get_by_label("Budget").fill("3")
    page.get_by_label("Days between messages").fill("14")
    press(page, "Save the limits")
    expect(page.get_by_label("Budget")).to_have_attribute("value", "3")
    lines = settings.read_text().splitlines()
    assert {*mine.replace("0.02", "0.03").replace("7", "14").splitlines(), "discount = 0.2"} <= {*lines}

    page.get_by_label("Day of sending").fill("2024-12-20")
    press(page, "Preview the week")
    expect(page.get_by_role("main")).to_contain_text("Your orders end 20 days before the sending")
    follow(page, "Back")
    page.get_by_label("If consent is not known").select_option("consented_only")
    press(page, "Preview the week")
    expect(page.get_by_role("cell", name="20% off, or £2.50!", exact=True).first).to_be_visible()
    people = int(page.locator("dt:text('Get a message') + dd").inner_text())
    assert regulars.week(shop, dry_run=True, consented_only=True).action == "previewed"
    other = second_tab(page)
    press(page, "Approve the week", 2)
    said(page, "is approved")
    assert len(listed := pl.read_csv(downloaded(page))) == people > 0 and "20% off, or £2.50!" in listed["message"]
    press(other, "Approve the week")
    expect(other.get_by_role("alert")).to_contain_text("nothing was done")
    week = regulars.week(shop, dry_run=True)
    assert (week.action, week.people) == ("repeated", people) and week.cost <= 3


def test_a_cart_with_blocks_pins_and_stock(visit, shop):
    (shop / "regulars.toml").write_text('[offers]\nblocked = [\n  "Burrata", # too dear\n]\n')
    page, store = visit(shop, "/cart"), regulars.load(shop).stores[0]
    offers = page.locator("#offers strong")

    def offered(**request):
        return [offer.name for offer in regulars.load(shop).recommend(cart=["Pepperoni"], n=6, **request).items]

    page.get_by_label("In the cart").fill("Pepper")
    press(page, "Show the offers")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("closest are .*'Pepperoni'"))
    page.locator("[aria-invalid]").fill("Pepperoni")
    press(page, "Show the offers")
    expect(offers).to_have_text(before := offered())
    press(page, f"Block: {before[0]}", 2)
    said(page, "will never be offered")
    press(page, f"Pin: {before[3]}")
    said(page, "is offered first")
    expect(offers).to_have_text(after := offered())
    assert after[0] == before[3] and before[0] not in after
    expect(page.get_by_label("Store that lacks it")).to_have_value("")
    page.get_by_label("Store that lacks it").select_option(store)
    page.get_by_label("Missing product").fill(before[3])
    press(page, "Mark as out of stock")
    said(page, f"is out of stock at {store}")
    assert before[3] in offered() and before[3] not in offered(store=store)
    press(page, f"Back in stock: {before[3]}")
    said(page, "is back in stock")
    assert before[3] in offered(store=store)
    press(page, f"Unblock: {before[0]}")
    press(page, f"Unpin: {before[3]}")
    expect(offers).to_have_text(before)
    assert '"Burrata", # too dear' in (shop / "regulars.toml").read_text()
    regular = regulars.customer(shop, regulars.load(shop).customers.sort("orders")["customer"][-1])
    page.get_by_label("Id, email address or phone number").fill(regular.email)
    press(page, "Show the offers")
    expect(offers).to_have_text(theirs := offered(customer=regular.customer))
    assert theirs != before


def test_the_later_of_a_tills_stock_update_and_the_owners_mark_holds(visit, shop):
    store = regulars.load(shop).stores[0]
    first, second, *_ = regulars.load(shop).recommend(store=store).items

    def served():
        with client_of(shop) as till:
            return [
                offer["name"] for offer in till.post("/v1/recommend", json={"store": store, "n": 6}).json()["items"]
            ]

    with client_of(shop) as till:
        update = {"store": store, "items": {first.item: True, second.item: False}}
        till.post("/v1/availability", json=update).raise_for_status()
    page = visit(shop, "/cart")
    page.get_by_label("At the store").select_option(store)
    press(page, "Show the offers")
    expect(offers := page.locator("#offers strong")).to_have_text(before := served())
    assert first.name in before and second.name not in before
    page.get_by_label("Store that lacks it").select_option(store)
    page.get_by_label("Missing product").fill(first.name)
    press(page, "Mark as out of stock")
    expect(offers).to_have_text(after := served())
    assert first.name not in after
    press(page, f"Back in stock: {first.name}")
    assert served() == before


def test_renaming_a_segment_and_a_backup(visit, shop, tmp_path):
    page = visit(shop, "/segments")
    page.locator(".field input").first.fill("<u>Families</u>")
    press(page, "Save the names")
    said(page, "The names are saved")
    assert "<u>Families</u>" in regulars.load(shop).customers["segment_name"]
    assert page.locator("u").count() == 0
    assert page.locator("details:not(:has(summary + *))").count() == 0
    page.goto("/data")
    press(page, "Make a backup")
    other = visit(tmp_path / "again")
    follow(other, "restore a backup")
    other.get_by_label("Backup file").set_input_files(downloaded(page))
    press(other, "Restore it", 2)
    said(other, "Restored")
    assert regulars.load(tmp_path / "again").customers.equals(regulars.load(shop).customers)


def test_a_damaged_shop_says_so_and_is_mended(visit, shop):
    page = visit(shop, "/data")
    press(page, "Make a backup")
    backup, who = downloaded(page), regulars.load(shop).customers["customer"][0]
    next((Folder(shop).current() / "orders").iterdir()).write_bytes(b"")
    page.goto(f"/customer?customer={who}")
    next((shop / "history" / "orders").iterdir()).write_bytes(b"")
    press(page, "Build again from the history")
    expect(page.get_by_role("alert")).to_contain_text("A file of your order history")
    follow(page, "Restore a backup")
    page.get_by_label("Backup file").set_input_files(backup)
    (shop / "regulars.toml").write_text("[week]\nbudget = 5\n")
    press(page, "Restore it")
    said(page, re.compile("Restored your shop.*The settings went back", re.S))
    assert not TERMINAL.findall(page.locator(".done").inner_text())
    page.goto(f"/customer?customer={who}")
    expect(page.locator("h2")).to_have_text(f"Customer {who}")
    page.goto("/customer?customer=damaged")
    expect(page.get_by_role("alert")).to_contain_text("No customer")


def test_a_screen_opens_while_its_build_is_being_replaced(visit, shop, monkeypatch):
    def opened_and_then_replaced(desk):
        shutil.rmtree((opened := OpenShop(desk.folder.path)).build)
        return opened

    monkeypatch.setattr(Desk, "shop", opened_and_then_replaced)
    expect(visit(shop, "/add").locator("h2")).to_have_text("Add orders")


def test_reading_opinions_and_a_live_test(visit, shop):
    page = visit(shop, "/opinions")
    expect(main := page.get_by_role("main")).to_contain_text("Nobody has rated an offer yet")
    page.get_by_text("Set up a live test").click()
    page.get_by_label("Name", exact=True).fill("autumn")
    page.get_by_label("Against").select_option("popular")
    press(page, "Begin the test")
    said(page, "is set up")
    with client_of(shop) as kiosk:
        for n in range(20):
            reply = kiosk.post("/v1/recommend", json={"visitor": str(n)}).json()
            rated = {"id": str(n), "type": "rated", "item": reply["items"][0]["item"], "reply": reply["id"]}
            kiosk.post("/v1/events", json=[rated | {"visitor": str(n), "good": n < 15}]).raise_for_status()
    page.reload()
    expect(main).to_contain_text("People called 75% of the latest 20 offers good")
    expect(main).to_contain_text("“autumn”")
    expect(main).not_to_contain_text(re.compile("blend|holds only if"))
    page.get_by_text("End the test").click()
    press(page, "End it")
    said(page, "has ended")
    assert [(test.plan.name, test.running) for test in regulars.live_tests(shop)] == [("autumn", False)]


def test_connecting_a_shop_system_fetching_and_the_last_runs(visit, unconnected):
    page = visit(shop := unconnected, "/connections")
    with VENDORS["woocommerce"](SimulatedShop()) as site:
        (key, secret), seen = site.secrets.values(), []
        follow(page, "Set up WooCommerce")
        page.get_by_label("Site address").fill(site.url)
        for typed, answer in ("cs_wrong", "Nothing was saved"), (secret, "is connected. The account is Leaf & Pot."):
            assert not (shop / ".secrets").exists()
            page.get_by_label("Consumer key").fill(key)
            page.get_by_label("Consumer secret").fill(typed)
            press(page, "Test and save")
            expect(page.get_by_role("main")).to_contain_text(answer)
            seen.append(page.content())
        follow(page, "Test or change WooCommerce")
        page.get_by_label("Consumer secret").fill("cs_wrong")
        press(page, "Test and save")
        expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
        seen += [page.content(), (shop / "regulars.toml").read_text()]
        assert not re.search(f"{key}|{secret}|cs_wrong", "".join(seen)) and "# quick" in seen[-1]
        assert not TERMINAL.findall(page.get_by_role("main").inner_text())
        assert os.name != "posix" or (shop / ".secrets").stat().st_mode & 0o777 == 0o600

        page.goto("/connections")
        press(page, "Fetch new orders", 2)
        said(page, "The history now holds")
        assert len(regulars.imports(shop).imports) == 1
    press(page, "Run now")  # the site is down
    expect(page.get_by_role("alert")).to_contain_text("Nothing was planned or pushed")
    expect(page.get_by_role("group", name="The last runs")).to_contain_text("WooCommerce failed")
    assert not TERMINAL.findall(page.get_by_role("main").inner_text())
    follow(page, "Test or change WooCommerce")
    press(page, "Disconnect")
    said(page, "no longer connected")
    assert secret not in (shop / ".secrets").read_text() and "woocommerce" not in (shop / "regulars.toml").read_text()


@pytest.fixture
def unconnected(tmp_path, monkeypatch):
    monkeypatch.setattr("regulars.ingest.connectors.client.sleep", lambda seconds: None)
    (shop := tmp_path / "new").mkdir()
    (shop / "regulars.toml").write_text('[run]\nonly = ["segments"] # quick\n')
    return shop


@pytest.mark.parametrize(("name", "keys"), [("Shopify", ["Client id", "Client secret"]), ("Square", ["Access token"])])
def test_connecting_the_other_shop_systems(visit, unconnected, name, keys):
    with VENDORS[name.lower()](truth := SimulatedShop()) as site:
        if name == "Square":  # whose address is no owner's to type
            with (unconnected / "regulars.toml").open("a") as file:
                file.write(f'[connect.square]\nurl = "{site.url}"\n')
        page = visit(unconnected, f"/connections/one/{name.lower()}")
        if name == "Shopify":
            page.get_by_label("Store address").fill(site.url)
        for typed, answer in (
            ([], "is not set"),
            (["wrong"] * 2, "Nothing was saved"),
            (site.secrets.values(), "is conn"),
        ):
            for label, text in zip(keys, typed, strict=False):
                page.get_by_label(label, exact=True).fill(text)
            press(page, "Test and save")
            expect(main := page.get_by_role("main")).to_contain_text(answer)
            assert not TERMINAL.findall(main.inner_text())
        press(page, "Fetch new orders")
    said(page, "The history now holds")
    assert regulars.load(unconnected).receipt.orders == truth.truth()[0]


def test_connecting_a_database_by_a_query_of_several_lines(visit, unconnected, tmp_path):
    with closing(sqlite3.connect(tmp_path / "till.db")) as till:
        till.execute("CREATE TABLE sales (day, customer, amount)")
    page, url = visit(unconnected, "/connections/one/database"), f"sqlite:///{tmp_path / 'till.db'}"
    query = "SELECT day, amount -- net\nFROM sales"
    for address, typed, answer in (
        ("till.db", query, "Write the database's address as"),
        (url, "SELECT * FROM sails", "SQLite query: no such table: sails. Check the address"),
        (url, query, "has 2 columns"),
    ):
        page.get_by_label("Database address").fill(address)
        page.get_by_label("Query").fill(typed)
        press(page, "Test and save")
        expect(page.get_by_role("main")).to_contain_text(answer)
    follow(page, "Test or change A database")
    press(page, "Test and save")
    said(page, "has 2 columns")
    assert connect_settings(unconnected).database.query == query


def test_a_question_about_a_shop_systems_rows_is_answered_once(visit, unconnected):
    with VENDORS["woocommerce"](truth := SimulatedShop()) as site:
        plain = [order for order in truth.visible if not (order.refunded or order.cancelled)]
        site.statuses |= {plain[0].number: "layaway", plain[1].number: "wombat"}
        page = visit(site.connect(unconnected), "/connections")
        press(page, "Run now")
        expect(page.get_by_role("alert")).to_contain_text("a question about WooCommerce")
        press(page, "Fetch new orders")
        expect(page.get_by_role("group", name="The rows in question")).to_contain_text("layaway")
        assert not TERMINAL.findall(page.get_by_role("main").inner_text())
        other = second_tab(page)
        for _ in range(2):
            page.get_by_label(re.compile("layaway: sale|wombat: cancelled")).check()
            press(page, "Continue", 2)
        said(page, "The history now holds")
        other.get_by_role("radio").first.check()
        press(other, "Continue")
        expect(other.get_by_role("alert")).to_contain_text("another tab")
        assert regulars.load(unconnected).receipt.orders == truth.truth()[0] - 1

        site.statuses[plain[2].number] = "wombat"
        plain[2].touched = truth.now = truth.now + timedelta(minutes=1)
        press(page, "Fetch new orders")
    said(page, "The history now holds")
    assert regulars.load(unconnected).receipt.orders == truth.truth()[0] - 2


def test_marking_days_as_closed_and_unmarking_them(visit, built, tmp_path):
    orders = pl.read_csv(built / "orders.csv", infer_schema=False).drop("customer", "store")
    shop = regulars.build(orders.filter(~pl.col("time").str.starts_with("2024-08")), tmp_path / "till").folder.path
    page = visit(shop, "/data/closed")
    page.get_by_label("Thu 1 Aug 2024 to Sat 31 Aug 2024").check()
    press(page, "Mark as closed", 2)
    said(page, "now count as closed")
    assert (len(regulars.imports(shop).closed), regulars.imports(shop).gaps) == (1, [])
    follow(page, "unmark days")
    press(page, "Unmark Thu 1 Aug 2024 to Sat 31 Aug 2024", 2)
    said(page, "no longer count as closed")
    expect(page.get_by_label("Thu 1 Aug 2024 to Sat 31 Aug 2024", exact=True)).not_to_be_checked()
    assert (regulars.imports(shop).closed, len(regulars.imports(shop).gaps)) == ([], 1)


def test_an_outage_is_said_and_got_over(visit, shop):
    page = visit(shop, "/campaigns/new")
    expect(count := page.locator("[data-count]")).to_contain_text("Customers who match")
    page.context.set_offline(True)
    page.get_by_label("Active").check()
    expect(count).to_contain_text("not answering")
    page.get_by_label("Name", exact=True).fill("Later")
    page.get_by_label("If consent is not known").select_option("consented_only")
    button(page, "Plan it and get the list").click()
    expect(page.locator("#outage")).to_contain_text("Nothing was sent")
    page.context.set_offline(False)
    page.get_by_label("Slipping").check()
    expect(count).to_contain_text("Customers who match")

    def lose_the_first_reply(route):
        if lost:
            return route.continue_()
        route.fetch(max_redirects=0)
        route.fulfill(status=204)
        return lost.append(route)

    lost = []
    page.route("**/campaigns/new", lose_the_first_reply)
    button(page, "Plan it and get the list").click()
    eventually(lambda: page.wait_for_timeout(1) or lost)
    press(page, "Plan it and get the list")
    said(page, "is ready")
    assert [campaign.name for campaign in regulars.list_campaigns(shop).campaigns] == ["Later"]
