"""Tax and discounts that hide each other are told apart by the file's sums, or asked about."""

import pytest
from month_of_orders import LINES, orders

import regulars
from regulars import Question


def taxed(off, within, month=3, total="Order Total"):
    """Tax at 19% is in the prices, or on top. The discount shows only in the total."""

    def cells(a):
        goods = round(a - off(a), 2)
        tax = round(goods * 0.19 / (1.19 if within else 1), 2)
        return f"Tea {a % 5},1,{a},5,{tax},{goods + 5 + tax * (not within):.2f}"

    return orders(f"{LINES},Shipping,Tax,{total}", cells, month)


@pytest.mark.parametrize("within", [True, False])
@pytest.mark.parametrize(
    ("off", "net"),
    [
        (lambda a: a * 0.03, 2595.72),
        (lambda a: a * 0.3, 1873.2),
        (lambda a: 10, 2436),
        (lambda a: 7.37 * (a < 104), 2646.52),
        (lambda a: 27.37 * (a > 101), 2073.86),
    ],
    ids=["3%", "30%", "10 off", "odd, on few", "odd, on most"],
)
def test_a_discount_in_the_total_leaves_the_tax_where_it_was(receipt, off, net, within):
    assert receipt(taxed(off, within)).net == pytest.approx(net)


def odd(a):
    return round(21.17 + 0.413 * (7 * a % 24), 2)


ODD = 2676 - sum(map(odd, range(100, 124)))


def net_after(shop, *files, **answer):
    """A shop's money once the files are added in turn. Only the first is given the answer."""
    for file in files:
        regulars.build(file, shop, **answer)
        answer = {}
    return regulars.load(shop).orders.collect()["amount"].sum()


@pytest.mark.parametrize(("within", "answer"), [(True, "the prices hold it"), (False, "the tax is added")])
def test_tax_that_fits_either_way_is_asked_about_once(file, tmp_path, within, answer):
    march, april = (file(taxed(odd, within, month)) for month in (3, 4))
    with pytest.raises(Question, match="already holds 'Tax'") as asked:
        regulars.inspect(march)
    assert net_after(tmp_path / "shop", march, april, **asked.value.answers[answer]) == pytest.approx(2 * ODD)


@pytest.mark.parametrize("off", [0, 10])
def test_tax_stays_within_prices_in_a_month_that_cannot_show_it(file, tmp_path, off):
    march, april = file(taxed(lambda a: off, True)), file(taxed(odd, True, month=4))
    assert net_after(tmp_path / "shop", march, april) == pytest.approx(2676 - 24 * off + ODD)


def some(a):
    return odd(a) * (a % 3 == 0)


SOME = 2676 - sum(map(some, range(100, 124)))


def sold(head, cells, month=3):
    return orders(f"{LINES},{head}", lambda a: f"Tea {a % 5},1,{a}," + ",".join(f"{x:.2f}" for x in cells(a)), month)


def summed(head, cells):
    return orders(f"Subtotal,{head}", lambda a: f"{a}," + ",".join(f"{x:.2f}" for x in cells(a)))


def on_two_lines(head, cells):
    """The same orders with a second product, worth 50, and the order's figures on both lines."""
    first, *rows = sold(head, cells).splitlines()
    second = (",".join([*row.split(",")[:3], "Jam", "1", "50", *row.split(",")[6:]]) for row in rows)
    return "\n".join([first, *sorted([*rows, *second])])


READ = {
    "a coupon under unlisted tax": (sold("Coupon Value,Order Total", lambda a: (some(a), (a - some(a)) * 1.2)), SOME),
    "a subtotal before the discount": (summed("Discount,Total", lambda a: (some(a), (a - some(a)) * 1.2)), SOME),
    "a subtotal after it": (summed("Discount,Total", lambda a: (some(a), a * 1.2)), 2676),
    "after it, with unlisted shipping": (summed("Discount,Total", lambda a: (some(a), a + 4.9)), 2676),
    "held tax": (sold("Kampanj,Tax,Order Total", lambda a: (odd(a), (a - odd(a)) / 6, a - odd(a))), ODD),
    "a line's total with tax": (sold("Kampanj,Tax,Total", lambda a: (odd(a), 2, a - odd(a) + 2)), ODD),
    "held tax, unlisted shipping": (sold("Tax,Order Total", lambda a: (a / 6, a + 4.9)), 2676),
    "a rate, with tax": (sold("Discount %,Tax,Order Total", lambda a: (12.5, a * 0.175, a * 1.05)), 2341.5),
    "no discount, under unlisted tax": (sold("Vikt,Order Total", lambda a: (some(a), a * 1.2)), 2676),
    "the unlisted tax itself": (sold("Skatt,Order Total", lambda a: (a * 0.2, a * 1.2)), 2676),
    "a line's total less its discount": (sold("Kampanj,Total", lambda a: (odd(a), a - odd(a))), ODD),
    "a line's total beside a weight": (sold("Vikt,Total", lambda a: (40 + a % 7, a - odd(a))), ODD),
    "free shipping": (sold("Kampanj,Shipping,Order Total", lambda a: (5, 5, a)), 2676),
}
ASKED = {
    "unlisted tax": (sold("Kampanj,Order Total", lambda a: (some(a), (a - some(a)) * 1.2)), "money off", SOME),
    "unlisted shipping": (sold("Kampanj,Order Total", lambda a: (odd(a), a - odd(a) + 39)), "money off", ODD),
    "a percentage": (
        sold("Kampanj,Order Total", lambda a: (10 * (a < 112), a * (1.08 if a < 112 else 1.2))),
        "a share off",
        2549.4,
    ),
    "tax equals it": (sold("Kampanj,Tax,Order Total", lambda a: (a * 0.2, a * 0.2, a)), "money off", 2140.8),
    "unlisted tax equals it": (sold("Kampanj,Order Total", lambda a: (a * 0.2, a)), "money off", 2140.8),
    "tax equals it, on a line": (sold("Kampanj,Tax,Total", lambda a: (a * 0.2, a * 0.2, a)), "money off", 2140.8),
    "unlisted tax equals it, on a line": (sold("Kampanj,Total", lambda a: (a * 0.2, a)), "money off", 2140.8),
    "unlisted shipping, on a line": (
        sold("Kampanj,Tax,Total", lambda a: (a * 0.2, a * 0.16, a * 0.8 + 4.9)),
        "use the price, less 'Kampanj'",
        2140.8,
    ),
    "unlisted shipping, on a line with an odd discount": (
        sold("Kampanj,Total", lambda a: (odd(a), a - odd(a) + 4.9 + a % 2)),
        "use the price, less 'Kampanj'",
        ODD,
    ),
    "a small unlisted tax, on a line": (
        sold("Kampanj,Total", lambda a: (a * 0.2, a * 0.8 * 1.06)),
        "use the price, less 'Kampanj'",
        2140.8,
    ),
    "a subtotal": (summed("Kampanj,Tax,Total", lambda a: (some(a), 32, a - some(a) + 32)), "money off", SOME),
    "no total": (sold("Kampanj", lambda a: (some(a),)), "money off", SOME),
    "no discount at all": (sold("Vikt", lambda a: (some(a),)), "nothing comes off", 2676),
    "no column": (summed("Tax,Total", lambda a: (20, a - odd(a) + 20)), "go by the totals", ODD),
    "no column, held tax": (
        summed("Shipping,Tax,Total", lambda a: (40, 20, a - odd(a) + 40)),
        "go by the totals; the prices hold the tax",
        ODD,
    ),
    "no column, a line's total": (
        sold("Tax,Total", lambda a: (20, a - some(a) + 20)),
        "use the price, less any discount that the total shows",
        SOME,
    ),
    "on each line": (
        on_two_lines("Discount,Order Total", lambda a: (odd(a), (a + 50 - odd(a)) * 1.2)),
        "the order's",
        ODD + 24 * 50,
    ),
}


@pytest.mark.parametrize("case", READ)
def test_sums_that_show_the_discount_need_no_question(receipt, case):
    text, net = READ[case]
    assert receipt(text).net == pytest.approx(net)


@pytest.mark.parametrize("case", ASKED)
def test_a_discount_that_may_be_hidden_is_asked_about(receipt, case):
    text, answer, net = ASKED[case]
    with pytest.raises(Question) as asked:
        receipt(text)
    assert receipt(text, **asked.value.answers[answer]).net == pytest.approx(net)


@pytest.mark.parametrize(("answer", "net"), [("money off", SOME), ("nothing comes off", 2676)])
def test_the_answer_about_a_discount_holds_next_month(file, tmp_path, answer, net):
    march, april = (file(sold("Kampanj", lambda a: (some(a),), month)) for month in (3, 4))
    with pytest.raises(Question, match="yet to come off") as asked:
        regulars.inspect(march)
    assert net_after(tmp_path / "shop", march, april, **asked.value.answers[answer]) == pytest.approx(2 * net)
