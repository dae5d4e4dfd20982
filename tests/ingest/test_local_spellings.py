"""Headers, months and money as some countries' ledgers write them."""

from datetime import date

import pytest

import regulars


@pytest.mark.parametrize("sign", ["S/.", "S/ ", ""])
def test_a_party_is_a_customer_and_soles_and_indonesian_months_are_read(tmp_path, sign):
    rows = [("17 Agustus 2024", "Ana Rojas", "29.50"), ("3 Desember 2024", "Budi Santoso", "18.00")]
    rows.append(("9 Maret 2025", "Ana Rojas", "12.25"))
    lines = (f"{day},{number},{who},{sign}{money}" for number, (day, who, money) in enumerate(rows, 101))
    (path := tmp_path / "sales.csv").write_text("\n".join(["Date,Invoice No,Party Name,Amount", *lines]))
    receipt = regulars.inspect(path)
    assert (receipt.orders, receipt.customers, receipt.net) == (3, 2, 59.75)
    assert (receipt.first_day, receipt.last_day) == (date(2024, 8, 17), date(2025, 3, 9))
