"""Whom `erase` finds, where it reaches, and what it says when something is left."""

import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import faults
import polars as pl
import pytest
from shopkeeping import SmallShop, daily

import regulars
from regulars import InputError
from regulars.engine import LocalEngine
from regulars.store.ledger import FILE, database

ANN, ADDRESS, PHONE = "0017", "Ann.Lee@post.example", "+44 7700 900017"
ORDERS = daily("2025-01-01", "2025-01-20").with_columns(pl.col("customer").str.slice(1).str.zfill(4))
PEOPLE = pl.DataFrame({"customer": ORDERS["customer"].unique().sort()}).with_columns(
    email=pl.format("p{}@post.example", "customer").replace("p0017@post.example", ADDRESS),
    phone=pl.format("+44 7700 90{}", "customer"),
    consent=True,
)
HEAD = "order,time,customer,item,amount,email,phone\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    (shop := SmallShop(tmp_path_factory.mktemp("erasing"))).add(ORDERS, customers=PEOPLE)
    return shop.path


@pytest.fixture
def shop(built, tmp_path):
    shutil.copytree(built, (shop := SmallShop(tmp_path)).path)
    return shop


def customers(shop):
    return set(regulars.load(shop.path).customers["customer"])


def plan(shop, who=ANN, **how):
    path = regulars.plan_campaign(shop.path, "spring", holdout=0.01, **how).list_file
    assert who in path.read_text(encoding="utf-8")
    return path


@pytest.mark.parametrize("text", [ANN, ADDRESS.upper(), "07700-900017"])
def test_a_person_is_found_by_id_address_or_phone_and_stays_out_under_any_other(shop, text):
    theirs = ORDERS.filter(customer=ANN)
    erased = regulars.erase(shop.path, text, force=True)
    assert (erased.customers, erased.in_build, erased.in_history, erased.unknown) == (1, 1, 1, 0)
    later = shop.add(
        f"{HEAD}1,2025-01-21 10:00:00,{ADDRESS},Tea 1,100,,\n"
        f"2,2025-01-21 11:00:00,9001,Tea 1,200,{ADDRESS.lower()},\n"
        f"3,2025-01-21 12:00:00,,Tea 1,400,{ADDRESS},\n"
        "4,2025-01-21 13:00:00,9002,Tea 1,800,,07700 900017\n"
        f"{theirs['order'][0]},2025-01-21 14:00:00,,Tea 1,-1.5,,\n"
        "5,2025-01-21 15:00:00,0003,Tea 1,7,,07700 900017\n"  # a neighbour, who keeps his orders
        f"{theirs['order'][1]},2025-01-21 16:00:00,,Tea 1,9,,\n",  # a guest, under a number that is used again
        source_name="orders",
    )
    net = ORDERS["amount"].sum() - theirs["amount"].sum() + 7 + 9
    assert (later.receipt.net, customers(shop)) == (net, set(PEOPLE["customer"]) - {ANN})
    again = f"{HEAD}6,2025-01-22 10:00:00,9001,Tea 1,50,,\n2,2025-01-22 11:00:00,,Tea 1,-200,,\n"
    assert shop.add(again + "7,2025-01-22 12:00:00,0004,Tea 1,1,,\n").receipt.net == net + 1
    assert regulars.erase(shop.path, text).remains == []


def test_details_that_others_share_erase_nobody_else(shop):
    shop.add(customers=f"customer,email,phone\n0003,{ADDRESS},\n0004,,{PHONE}\n")
    with pytest.raises(InputError, match="2 customers, who may be different people: '0004', '0017'"):
        regulars.erase(shop.path, PHONE)
    with pytest.raises(InputError, match="1 other customer at the same address"):
        regulars.erase(shop.path, ANN)
    shop.add()
    assert customers(shop) == set(PEOPLE["customer"]) - {ANN}
    assert regulars.erase(shop.path, ADDRESS).in_build == 1


def test_an_address_that_two_phones_share_is_refused(shop):
    shop.add(customers=f"customer,email\n0003,{ADDRESS}\n")
    with pytest.raises(InputError, match="different people: '0003', '0017'"):
        regulars.erase(shop.path, ADDRESS)


@pytest.mark.parametrize("text", ["passed@on.example", "+44 7700 911111", ANN])
def test_an_earlier_holder_of_the_address_and_phone_keeps_their_history(tmp_path, text):
    def order(number, customer, details):
        return f"{HEAD}{number},2025-01-2{number % 10} 10:00:00,{customer},Tea 1,5,{details}\n"

    passed_on = "passed@on.example,+44 7700 911111"
    (shop := SmallShop(tmp_path)).add(ORDERS, order(9001, "0003", passed_on))
    regulars.backup(shop.path, before := tmp_path / "shop.zip")
    shop.add(order(9002, "0003", "new@post.example,+44 7700 922222"), order(9003, ANN, passed_on))
    erased = regulars.erase(shop.path, text)
    assert (erased.customers, erased.in_build, erased.spared) == (1, 1, ["0003"])
    assert regulars.erase(shop.path, "passed@on.example", force=True).in_build == 0
    assert "9004" not in shop.add(order(9004, "7777", passed_on)).orders.collect()["order"]
    regulars.restore(before, shop.path, replace=True)  # to when it was their only address
    shop.add()
    assert customers(shop) == set(PEOPLE["customer"]) - {ANN} and "9001" in shop.sales()


def test_an_address_in_a_shop_that_knows_none_is_no_success_and_is_caught_up_later(tmp_path, cli):
    (shop := SmallShop(tmp_path)).add(ORDERS)
    done = cli("erase", shop.path, ADDRESS, "--force")
    assert (done.code, "erase them by their id" in done.err, "Erased 1" in done.out) == (2, True, False)
    shop.add(customers=PEOPLE)
    assert ANN not in customers(shop)
    shop.imports(undo=True)
    assert ANN not in customers(shop)


def test_lists_are_cleaned_however_they_were_saved(shop):
    table, lists = pl.read_csv(plan(shop), infer_schema=False), shop.path / "lists"
    numbers = table.select(pl.col("customer").cast(int), "campaign")
    table.write_excel(lists / "book.xlsx")
    table.write_parquet(lists / "copy.parquet")
    numbers.write_csv(lists / "no zeros.csv", separator=";")
    numbers.write_csv(lists / "no header.csv", include_header=False)
    (lists / "unicode.txt").write_bytes(table.select(Mail="email").write_csv(separator="\t").encode("utf-16"))
    (lists / "sms.csv").write_text(table.select(Mobile=pl.col("phone").str.replace(r"\+44 ", "0")).write_csv())
    (draft := lists / ".spring.99.draft.csv").write_text(ADDRESS)
    lines = {
        path: path.read_bytes().count(b"\n") - 1 for path in lists.glob("[!.]*") if path.suffix in (".csv", ".txt")
    }
    regulars.erase(shop.path, ANN)
    assert {path: path.read_bytes().count(b"\n") for path in lines} == lines and not draft.exists()
    rest = table.filter(pl.col("customer") != ANN)
    assert pl.read_parquet(lists / "copy.parquet").equals(rest)
    assert pl.read_excel(lists / "book.xlsx")["customer"].equals(rest["customer"])


@pytest.mark.parametrize(("name", "encoding"), [("Ирина", "cp1251"), ("山田", "cp932"), ("Łucja Nowak", "cp1252")])
def test_a_name_is_found_in_any_code_page(tmp_path, name, encoding):
    (shop := SmallShop(tmp_path)).add(ORDERS.with_columns(pl.col("customer").replace(ANN, name)))
    path = plan(shop, name, assume_consent=True)
    lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    path.write_bytes("".join(lines).encode(encoding, "replace"))
    regulars.erase(shop.path, name)
    assert path.read_text(encoding=encoding) == "".join(line for line in lines if name not in line)


def test_what_is_left_is_named_until_it_is_gone(shop, cli):
    ORDERS.write_csv(shop.path / "export.csv")
    (shop.path / "old.csv.gz").write_bytes(gzip.compress(PEOPLE.write_csv().encode()))
    (shop.path / "notes.md").write_text(f"Write to <{ADDRESS}>.")
    (shop.path / "broken.xlsx").write_text("not a workbook")
    (shop.path / "stock.csv").write_text("item,count\n17,0017\n")
    done = cli("erase", shop.path, ANN, "--json")
    left = ["broken.xlsx, perhaps: it could not be read", "export.csv", "notes.md", "old.csv.gz"]
    assert (done.code, json.loads(done.out)["remains"], ANN in customers(shop)) == (2, left, False)
    assert cli("erase", shop.path, ANN).err == done.err
    for name in left:
        (shop.path / name.split(",")[0]).unlink()
    assert regulars.erase(shop.path, ANN).not_changed == ["stock.csv"]


@pytest.mark.parametrize("place", ["../inbox", "inbox"])
def test_exports_in_a_connected_folder_are_named_once_and_left_alone(shop, cli, place):
    (settings := shop.path / "regulars.toml").write_text(f'[connect.folder]\npath = "{place}"\n')
    assert "inbox, perhaps" in cli("erase", shop.path, ANN).err and ANN not in customers(shop)
    (inbox := shop.path / place).mkdir()
    ORDERS.write_csv(theirs := inbox / "theirs.csv")
    ORDERS.remove(customer=ANN).write_csv(inbox / "others.csv")
    done = cli("erase", shop.path, ANN, "--json")
    (left,) = json.loads(done.out)["remains"]
    assert done.code == 2 and theirs.samefile(shop.path / left) and theirs.read_text() == ORDERS.write_csv()
    theirs.unlink()
    assert cli("erase", shop.path, ANN).code == 0
    settings.write_text("[connect.folder]\npth = 1\n")
    assert "[connect]" in cli("erase", shop.path, "0018").err and "0018" not in customers(shop)


def test_every_kind_of_export_is_searched_wherever_it_lies_in_a_connected_folder(shop, cli):
    (shop.path / "regulars.toml").write_text('[connect.folder]\npath = "../inbox"\n')
    (done := (inbox := shop.path.parent / "inbox") / "_done").mkdir(parents=True)
    (inbox / "notes.json").write_text('{\n"rows": 17\n}')
    (inbox / "~$open.xlsx").write_text("Excel's lock")

    def write(orders):
        orders.write_csv(done / "old.csv")
        orders.write_ipc(inbox / "a.arrow", compression="zstd")
        orders.write_json(inbox / "b.json")
        orders.write_ndjson(inbox / "c.jsonl")
        (inbox / "d.gz").write_bytes(gzip.compress(orders.write_csv().encode()))
        orders.write_parquet(inbox / "e.parquet")

    write(ORDERS)
    left = json.loads(cli("erase", shop.path, ANN, "--json").out)["remains"]
    assert [Path(one).name for one in left] == ["old.csv", "a.arrow", "b.json", "c.jsonl", "d.gz", "e.parquet"]
    write(ORDERS.remove(customer=ANN))
    assert regulars.erase(shop.path, ANN).remains == []
    (inbox / "a.arrow").write_bytes(b"ARROW1 cut short")
    assert "a.arrow, perhaps" in cli("erase", shop.path, ANN).err


def test_an_erasure_that_is_killed_claims_nothing_and_is_finished_by_the_next(shop, cli, tmp_path):
    plan(shop)
    for step in range(0, 1000, 17):
        shutil.copytree(shop.path, copy := tmp_path / str(step) / "shop")
        done = None
        with faults.killed_at(step, copy.parent):
            done = cli("erase", copy, ADDRESS)
        if done:
            break
        assert cli("erase", copy, ADDRESS).code == 0
        for path in filter(Path.is_file, copy.rglob("*")):
            text = pl.read_parquet(path).write_json().encode() if path.suffix == ".parquet" else path.read_bytes()
            assert ADDRESS.lower().encode() not in text.lower() and f'"{ANN}"'.encode() not in text, path
    assert step > 20 and done.code == 0


def test_their_orders_are_no_longer_shown_as_samples(shop):
    shown = regulars.load(shop.path).receipt.samples[0].order
    regulars.erase(shop.path, ORDERS.filter(order=int(shown))["customer"].item())
    assert shown not in [line.order for line in regulars.load(shop.path).receipt.samples]


def test_the_check_does_not_rely_on_the_removal(shop, monkeypatch):
    plan(shop)
    for step in ("delete_people", "drop_rows", "keys_held"):
        monkeypatch.setattr(f"regulars.pipeline.removing.{step}", lambda *_: Counter())
    monkeypatch.setattr("regulars.pipeline.removing.without_customers", lambda history, *_: history)
    with pytest.raises(InputError) as error:
        regulars.erase(shop.path, ANN)
    for place in ("table assignments", "table snapshots", "lists/spring.csv", "history/orders/", "customers.parquet"):
        assert place in str(error.value)


def test_a_reader_that_keeps_the_old_pages_is_named(shop, monkeypatch):
    plan(shop)
    monkeypatch.setattr(database, "READERS_WAIT", 0.01)
    with closing(sqlite3.connect(shop.path / FILE)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM assignments").fetchone()
        with pytest.raises(InputError, match="another program is reading"):
            regulars.erase(shop.path, ANN)
    regulars.erase(shop.path, ANN)
    assert not any(ANN.encode() in path.read_bytes() for path in shop.path.glob(f"{FILE}*"))


def test_a_copy_leaves_the_originals_lists_alone(shop):
    paths = plan(shop), plan(shop, out=shop.home / "outside.csv")
    with pytest.raises(InputError, match=r"outside\.csv"):
        regulars.erase(shutil.copytree(shop.path, shop.home / "copy"), ANN)
    assert [ADDRESS in path.read_text() for path in paths] == [True, True]
    regulars.erase(shop.path.rename(shop.home / "moved"), ANN)
    assert ADDRESS not in paths[1].read_text()


def test_the_shards_of_a_killed_command_go_and_those_in_use_stay(shop, monkeypatch):
    (temporary := shop.home / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    (own := temporary / "regulars-demo").mkdir()
    engine = LocalEngine()
    script = "import os, sys, pathlib; from regulars.engine.scratch import *\n"
    script += "with scratch_folder(pathlib.Path(sys.argv[1])) as folder: (folder / 'rows').touch(); os._exit(9)"
    subprocess.run([sys.executable, "-c", script, temporary])
    assert len(list(temporary.glob("*/rows"))) == 1
    regulars.erase(shop.path, ANN)
    assert not list(temporary.glob("*/rows")) and own.exists() and engine.scratch.exists()


def test_repeat_leaves_out_the_erased_of_the_shop_that_it_is_told_of_or_lies_in(shop):
    regulars.erase(shop.path, ANN)
    pairs = pl.DataFrame({"customer": [*PEOPLE["customer"], *map(str, range(100, 123))]})
    labels = pairs.with_columns(label=pl.int_range(60) % 2)
    for where, count in (({}, 60), ({"shop": shop.path}, 59), ({"out": shop.path / "repeat"}, 59)):
        table = regulars.predict_repeat(ORDERS, pairs=pairs, labels=labels, horizon=7, model="naive", **where)
        assert len(table.pairs) == len(table.submission) == count


def week(shop, **how):
    with (shop.path / "regulars.toml").open("a") as settings:
        settings.write("\n[week]\nmargin = 0.5\nholdout = 0.01\n[week.messages.hello]\ncost = 0.0\n")
    planned = regulars.week(shop.path, **how)
    return planned.list_file, planned.uploads[0], pl.read_csv(planned.list_file, infer_schema=False).row(0, named=True)


@pytest.mark.parametrize(("tool", "by"), [("klaviyo", "customer"), ("klaviyo", "email"), ("meta", "email")])
def test_a_weeks_upload_loses_someone_whose_details_have_since_changed(shop, tool, by):
    plain, upload, who = week(shop, format=tool)
    before = upload.read_text().splitlines()
    plain.unlink()
    for number in range(2):  # the second import leaves no undo that knows the old details
        shop.add(customers=f"customer,email,phone\n{who['customer']},new{number}@post.example,+44 7711 11111{number}\n")
    assert regulars.erase(shop.path, who[by]).in_build == 1
    assert upload.read_text().splitlines() == [before[0], *before[2:]]


def test_a_file_of_hashed_scores_does_too(shop):
    upload = regulars.scores(shop.path, format="meta").file
    before = upload.read_text().splitlines()
    for number in range(2):
        shop.add(customers=f"customer,email,phone\n0000,new{number}@post.example,+44 7711 11111{number}\n")
    regulars.erase(shop.path, "0000")
    assert upload.read_text().splitlines() == [before[0], *before[2:]]


def test_a_weeks_hashed_phone_is_found_under_the_country_code_that_it_was_given(tmp_path):
    people = PEOPLE.select("customer", "consent", phone=pl.format("07700 90{}", "customer"))
    (shop := SmallShop(tmp_path)).add(ORDERS, customers=people)
    _, upload, who = week(shop, format="meta", country_code="44")
    before = upload.read_text().splitlines()
    regulars.backup(shop.path, tmp_path / "shop.zip")
    regulars.restore(tmp_path / "shop.zip", again := tmp_path / "again")
    regulars.erase(again, who["customer"])
    assert (again / "lists" / upload.name).read_text().splitlines() == [before[0], *before[2:]]


def test_an_id_that_the_settings_count_as_guests_goes_from_them_and_from_a_restored_backup(shop):
    (settings := shop.path / "regulars.toml").write_text(f'# ours\n[input]\nguests = ["{ANN}", "0003"]\n')
    regulars.backup(shop.path, file := shop.home / "shop.zip")
    regulars.erase(shop.path, ANN)
    assert settings.read_text() == '# ours\n[input]\nguests = ["0003"]\n'
    regulars.restore(file, shop.path, replace=True)
    assert settings.read_text() == '# ours\n[input]\nguests = ["0003"]\n'


@pytest.mark.parametrize(
    ("where", "left"),
    [
        ("customer NOT IN ('0003', '0017') and orders < 17", "customer NOT IN ('0003', '') and orders < 17"),
        ("cast(customer as int) <> 17 or store = '0017'", "cast(customer as int) <> -1 or store = '0017'"),
        (f"phone != '07700 900017' and lower(email) != '{ADDRESS.lower()}'", "phone != '' and lower(email) != ''"),
        ("orders > 1 and customer > '0017'", None),
    ],
)
def test_a_condition_that_names_them_is_cleaned_or_reported(shop, cli, where, left):
    text = '[week.messages.hello]\ncost = 0.0\nwhere = "{}"  # ours\n'
    (settings := shop.path / "regulars.toml").write_text(text.format(where))
    done = cli("erase", shop.path, ANN)
    assert settings.read_text() == text.format(left or where)
    assert (done.code, "regulars.toml" in done.err) == ((0, False) if left else (2, True))


def test_files_leave_out_someone_erased_on_another_host_and_due_also_who_refused(shop):
    shop.add(
        daily("2025-01-21", "2025-04-30", start=1000).with_columns(pl.col("customer").str.slice(1).str.zfill(4)),
        only="reorder",
    )
    host = shutil.copytree(shop.path, shop.home / "host")
    assert ANN in regulars.due(host, top=1000).pairs["customer"]
    regulars.erase(shop.path, ANN)
    plan(shop, "0004", refused=pl.DataFrame({"customer": ["0003"]}))
    for name in (FILE, "ledger.json"):
        shutil.copy(shop.path / name, host)
    regulars.due(host, top=1000, out=shop.home / "due.csv")
    assert set(pl.read_csv(shop.home / "due.csv", infer_schema=False)["customer"]) == customers(shop) - {"0003"}
    assert regulars.write_customers(host, f"sqlite:///{shop.home / 'scores.db'}", table="scores") == len(PEOPLE) - 1
