import hashlib
from datetime import date

import phonenumbers
import polars as pl
import pytest

import regulars
from regulars.campaigns.lists import hashed_details, list_rows
from regulars.campaigns.phones import international
from regulars.core.errors import InputError
from regulars.requests.campaigns import ListSettings
from regulars.store.ledger import open_ledger

PEOPLE = pl.DataFrame(
    {
        "customer": ["-Kx3", "=cmd()", "0017"],
        "email": ["Ann@Example.com", None, "+bo@example.com"],
        "phone": ["+44 (0)20 7946 0000", "07700 900123 ext. 4", None],
        "spend": [80.0, -5.0, 12.5],
        "last_order": [date(2025, 3, 1)] * 3,
        "offer_1_name": ["é" * 200, None, "=SUM(A1)"],
    }
)


def rows(format, **settings):
    return list_rows(PEOPLE, "spring", ListSettings(format=format, **settings))


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_klaviyo_has_the_address_first_and_a_timestamp():
    table = rows("klaviyo")
    assert table[:, 0].name == "Email"
    assert table["Email"].to_list() == ["Ann@Example.com", "+bo@example.com"]
    assert table["last_order"][0] == "2025-03-01T12:00:00Z"


def test_mailchimp_text_is_cut_between_characters():
    assert rows("mailchimp")["offer_1_name"].to_list() == ["é" * 127, "'=SUM(A1)"]


def test_braze_keeps_ids_and_has_no_blanks():
    table = rows("braze")
    assert table["external_id"].to_list() == ["-Kx3", "'=cmd()", "0017"]
    assert table["offer_1_name"][1] == "none"


def test_meta_gets_hashes_of_normalised_values_and_an_amount():
    assert rows("meta", country_code="+44").rows() == [
        (sha("ann@example.com"), sha("442079460000"), 80.0),
        (None, sha("447700900123"), 0.0),
        (sha("+bo@example.com"), None, 12.5),
    ]
    assert len(rows("meta")) == 2  # a national number cannot be matched


@pytest.mark.parametrize("phone", ["(415) 555-0100", "1-415-555-0100", "001 415 555 0100", "+14155550100"])
def test_a_country_code_is_added_only_once(phone):
    table = list_rows(
        PEOPLE.head(1).with_columns(phone=pl.lit(phone)), "", ListSettings(format="meta", country_code="1")
    )
    assert table["phone"][0] == sha("14155550100")


@pytest.mark.parametrize(
    ("code", "phone", "whole"),
    [
        ("45", "4520123456", "4520123456"),
        ("45", "45 20 12 34", "4545201234"),
        ("45", "20123456", "4520123456"),
        ("49", "4915123456789", "4915123456789"),
        ("49", "0151 23456789", "4915123456789"),
        ("39", "02 1234 5678", "390212345678"),
        ("39", "393 123 4567", "393931234567"),
        ("91", "91234 56789", "919123456789"),
        ("7", "8 (912) 345-67-89", "79123456789"),
        ("36", "06 20 123 4567", "36201234567"),
        ("1", "+44 07911 123456", "447911123456"),
        ("1", "+39 02 1234 5678", "390212345678"),
        ("61", "0011 44 7911 123456", "447911123456"),
        ("61", "0044 7911 123456", "447911123456"),
        ("61", "001 415 555 0100", "14155550100"),
        (None, "0011 65 9123 4567", "6591234567"),
        ("82", "001 1 650 253 2222", "16502532222"),
        ("1", "650-253-2222 #12", "16502532222"),
        ("44", "7911123456.0", "447911123456"),
        ("44", "4.47911E+11", None),
        ("45", "46701234567", None),
        ("1", "253-2222", None),
    ],
)
def test_each_countrys_numbers_follow_its_own_plan(code, phone, whole):
    person = PEOPLE.head(1).with_columns(phone=pl.lit(phone))
    assert list_rows(person, "", ListSettings(format="meta", country_code=code))["phone"][0] == (whole and sha(whole))


@pytest.mark.parametrize(
    ("code", "phone", "older"),
    [
        (None, "+44 07911 123456", "4407911123456"),
        ("45", "4520123456", "454520123456"),
        ("1", "650-253-2222 #12", "1650253222212"),
        ("44", "(0)7911 123456 fax 020 7946 0000", "447911123456"),
        ("39", "02 1234 5678 901", "390212345678901"),
    ],
)
def test_erasure_knows_the_hash_that_an_older_list_has_for_a_phone(code, phone, older):
    person = PEOPLE.head(1).with_columns(phone=pl.lit(phone))
    assert person.select(international(code)).item() != older
    assert sha(older) in hashed_details(person, code)


def test_a_call_abroad_is_understood_from_every_country():
    for code, (region, *_) in phonenumbers.COUNTRY_CODE_TO_REGION_CODE.items():
        numbers = [phonenumbers.example_number_for_type(to, phonenumbers.PhoneNumberType.MOBILE) for to in ("GB", "US")]
        if region not in ("001", "HK"):  # no country, and one where both 00 and 001 lead abroad
            dialled = pl.DataFrame(
                {"phone": [phonenumbers.format_out_of_country_calling_number(n, region) for n in numbers]}
            )
            found = dialled.select(international(str(code))).to_series().to_list()
            assert found == [f"{n.country_code}{n.national_number}" for n in numbers], region


def test_a_calling_code_of_no_country_is_refused(shop):
    with pytest.raises(InputError, match="no country has"):
        shop.plan(format="meta", country_code="999")


def test_erasure_reaches_every_list_and_table(shop, tmp_path, ledger_url):
    paths = [shop.plan(format=format).list_file for format in ("csv", "klaviyo", "mailchimp", "braze", "meta")]
    paths.append(shop.plan(out=tmp_path / "elsewhere.csv").list_file)
    paths[-1].write_bytes(paths[-1].read_bytes().replace(b",", b";").replace(b"\n", b"\r\n"))  # saved from Excel
    before = [path.read_bytes().splitlines() for path in paths]
    members = shop.members()
    customer = next(c for c in members.filter("mailed")["customer"] if len(c) == 5)
    line = 1 + members.filter("mailed")["customer"].index_of(customer)

    assert [regulars.erase(shop.path, one).campaigns for one in (f" {customer} ", customer)] == [1, 0]
    with open_ledger(shop.path) as ledger, ledger.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM assignments").scalar() == len(members) - 1
    assert [path.read_bytes().splitlines() for path in paths] == [old[:line] + old[line + 1 :] for old in before]
    assert shop.members().equals(members.filter(pl.col("customer") != customer))
    assert not any(customer.encode() in path.read_bytes() for path in shop.path.glob("ledger.sqlite*"))
    assert customer not in shop.listed(shop.plan())["customer"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_erasure_finds_a_name_in_a_list_that_was_saved_in_another_encoding(history, tmp_path, encoding):
    orders = history.head(40).with_columns(customer="Zoë " + pl.col("customer"))
    shop = regulars.build(orders, tmp_path / "shop", only="repeat")
    path = regulars.plan_campaign(shop, "spring", assume_consent=True).list_file
    header, first, *others = (f"{line}\r\n" for line in path.read_text(encoding="utf-8-sig").splitlines())
    path.write_bytes("".join([header, first, *others]).encode(encoding))
    regulars.erase(shop, first.split(",")[0])
    assert path.read_bytes() == "".join([header, *others]).encode(encoding)
