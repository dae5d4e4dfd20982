"""Orders that miss their own totals change the reading or stop it, unless they miss by little."""

import pytest
from month_of_orders import LINES, orders

import regulars
from regulars import Question

SHOPIFY = (
    "Name,Created at,Email,Financial Status,Lineitem name,Lineitem quantity,Lineitem price,Subtotal,Shipping,Taxes,"
    "Total,Discount Amount,Refunded Amount,Outstanding Balance,Duties\n"
)


def with_total(factor, subtotal=False, month=3):
    head = f"{LINES},{'Order Subtotal,' * subtotal}Shipping,Tax,Order Total"
    return orders(head, lambda a: f"Tea {a % 5},1,{a},{f'{a},' * subtotal}5,2,{a * factor(a) + 7:.2f}", month)


def shopify(cells):
    rows = (f"#{1000 + n},2025-03-{n + 1:02},c{n % 9}@x.example,{cells(n)}\n" for n in range(24))
    return SHOPIFY + "".join(rows)


ASKED = {
    "3% more": (with_total(lambda a: 1.03), 2756.28),
    "8% more on a third": (with_total(lambda a: 1.08 if a < 108 else 1), 2742.24),
    "8% less than the subtotal": (with_total(lambda a: 0.92, subtotal=True), 2461.92),
    "no lines": (orders("Subtotal,Shipping,Total", lambda a: f"{a},20,{a + 12}"), 2484),
    "no lines, by name": (orders("Order Subtotal,Order Shipping,Order Total", lambda a: f"{a},5,{a - 3}"), 2484),
}


@pytest.mark.parametrize("case", ASKED)
def test_a_systematic_miss_is_asked_about(receipt, case):
    text, by_totals = ASKED[case]
    with pytest.raises(Question, match=r"miss that|no column explains") as asked:
        receipt(text)
    nets = [receipt(text, **answer).net for answer in asked.value.answers.values()]
    assert nets == pytest.approx([2676, by_totals])


@pytest.mark.parametrize(
    ("text", "net"),
    [
        (with_total(lambda a: 0.97), 2595.72),
        (with_total(lambda a: 1.05 if a < 104 else 1), 2676),
        (with_total(lambda a: 0.95 if a < 104 else 1, subtotal=True), 2676),
        (with_total(lambda a: 1.0004), 2676),
        (with_total(lambda a: 1.08, subtotal=True), 2676),
        (orders(f"{LINES},Order Subtotal", lambda a: f"Tea {a % 5},1,{a},{a * 1.08:.2f}"), 2890.08),
        (orders("Subtotal,Shipping,Tax,Total", lambda a: f"{a},5,{a / 6:.2f},{a + 5}"), 2676),
        (shopify(lambda n: "paid,Tea,1,100,100,10,8,130,0,0,0,12"), 2400),
        (shopify(lambda n: "paid,Tea,1,120,120,10,20,136,0,0,0,6"), 2880),
        (shopify(lambda n: "paid,Tea,1,100,100,10,8,114,4,0,0,"), 2400),
    ],
    ids=["discount", "few up", "few down", "rounding", "fee", "subtotal", "tax within", "duty", "both", "shipping off"],
)
def test_other_misses_need_no_question(receipt, text, net):
    assert receipt(text).net == pytest.approx(net)


@pytest.mark.parametrize(("factor", "subtotal"), [(1.2, False), (0.5, True)])
def test_a_few_misses_of_much_money_are_asked_about_once(file, tmp_path, factor, subtotal):
    march, april = (file(with_total(lambda a: factor if a < 104 else 1, subtotal, month)) for month in (3, 4))
    with pytest.raises(Question, match="in 4 orders of 24") as asked:
        regulars.inspect(march)
    regulars.build(
        march, tmp_path / "shop", **asked.value.answers["those few orders were edited: read them as they are"]
    )
    regulars.build(april, tmp_path / "shop")
    assert regulars.load(tmp_path / "shop").orders.collect()["amount"].sum() == pytest.approx(2 * 2676)
    with pytest.raises(Question, match="in 24 orders of 24"):
        regulars.build(file(with_total(lambda a: factor, subtotal, 5)), tmp_path / "shop")


def test_a_known_subtotal_is_asked_about_if_most_totals_are_below_it(receipt):
    with pytest.raises(Question, match="in 24 orders of 24"):
        receipt(shopify(lambda n: "paid,Tea,1,100,100,0,0,92,0,0,0,"))


@pytest.mark.parametrize(("answer", "net"), [("go by the lines", 5352), ("go by the totals", 4923.84)])
def test_the_answer_holds_next_month(file, tmp_path, answer, net):
    march, april = (file(with_total(lambda a: 0.92, subtotal=True, month=month)) for month in (3, 4))
    with pytest.raises(Question) as asked:
        regulars.inspect(march)
    regulars.build(march, tmp_path / "shop", **asked.value.answers[answer])
    regulars.build(april, tmp_path / "shop")
    assert regulars.load(tmp_path / "shop").orders.collect()["amount"].sum() == pytest.approx(net)


@pytest.mark.parametrize(
    ("status", "total", "refund", "left", "net"),
    [
        ("paid", 100, 0, 40, 60),
        ("partially_refunded", 100, 20, 40, 40),
        ("partially_refunded", 100, 20, 20, 80),
        ("paid", 100, 0, 100, 100),
        ("paid", 110, 0, 10, 100),
        ("partially_paid", 100, 0, 40, 100),
        ("paid", 100, 0, -40, 60),
        ("paid", 100, 0, -0.03, 100),
    ],
)
def test_what_a_paid_order_was_never_charged_or_is_owed_back_is_no_sale(receipt, status, total, refund, left, net):
    first = f"#1,2025-03-14,a@x.example,{status},Large,1,60,100,0,0,{total},0,{refund},{left},\n"
    assert receipt(SHOPIFY + first + "#1,2025-03-14,a@x.example,,Small,1,40,,,,,,,,\n").net == net


def test_a_resellers_own_sheet_is_not_taken_for_a_marketplaces_report(receipt):
    read = receipt("Sale Date,Order ID,Buyer Username,Item,Qty,Sale Price\n2025-03-14,A1,u1,Tea,3,10\n")
    assert (read.net, read.best_seller) == (30, "Tea")


def test_orders_without_money_or_a_day_of_payment_are_asked_about(receipt):
    text = orders("Amount,Settled", lambda a: "0," if a < 104 else f"{a},2025-03-28")
    with pytest.raises(Question, match="never have been paid") as asked:
        receipt(text)
    assert [receipt(text, **answer).orders for answer in asked.value.answers.values()] == [20, 24]


@pytest.mark.parametrize("who", ["", "Customer,"])
def test_a_total_on_each_line_is_asked_about_where_orders_have_no_id(receipt, who):
    def lines(day, total, *products):
        return "".join(f"2025-03-{day:02} 11:36,{'c1,' * bool(who)}{product},1,{total}\n" for product in products)

    text = f"Time,{who}Product,Quantity,Amount\n" + lines(1, 50, "Jam", "Pie")
    text += "".join(lines(day, 100 + day, "Tea", "Bun", *["Pie"] * (day % 2)) for day in range(1, 25))
    text += lines(25, 7, "Tea") + lines(26, 7, "Tea")
    with pytest.raises(Question, match="may be the order's total") as asked:
        receipt(text)
    read = receipt(text, **asked.value.answers["the order's"])
    assert (read.orders, read.net) == (27, pytest.approx(2764))


def test_one_known_word_does_not_choose_the_money_among_unknown_headers(receipt):
    text = """
        訂單編號,訂單成立日期,商品總價,買家總支付金額,買家支付運費,商品名稱,寄送方式
        A101,2025-03-01,395,445,50,Tea,Post
        A102,2025-03-02,545,545,0,Tea,Post
        A102,2025-03-02,545,545,0,Bun,Post
    """
    roles = {"time": "訂單成立日期", "order": "訂單編號", "name": "商品名稱", "customer": "", "status": ""}
    with pytest.raises(Question, match="what was paid") as asked:
        receipt(text, map=roles)
    assert receipt(text, map=roles | asked.value.answers["商品總價: the whole order's goods"]["map"]).net == 940
