"""The exports that are recognised by name. To add one, list a few headers that only it has, and its roles."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from regulars.core.text import plain
from regulars.history.records import GENERIC_LAYOUT


@dataclass(frozen=True)
class Layout:
    """One program's export. Columns vary by year, so any of `roles` may be absent; `a|b` means a, or else b."""

    name: str
    signs: tuple[str, ...]
    roles: Mapping[str, str]
    guests: tuple[str, ...] = ()
    """Customer ids that mean a guest."""
    refunded: tuple[str, ...] = ()
    """Further statuses, in lower case, that mean refunded."""
    less_refunds: str | None = None
    """The header of a quantity from which refunded units have already been taken."""
    date_order: str | None = None
    """Used only where the file itself does not say."""
    year: int | None = None
    actions: Mapping[str, str] = field(default_factory=dict)


def _roles(text: str) -> dict[str, str]:
    return dict(pair.strip().split("=") for pair in text.split(";"))


_TMALL = _roles(
    "customer=user_id; item=item_id; category=cat_id; merchant=seller_id|merchant_id; brand=brand_id;"
    "time=time_stamp|visit_datetime; month=month; day=day; action=action_type|action|type"
)
_CONTEST_ACTIONS = {"0": "click", "1": "cart", "2": "purchase", "3": "favourite"}
_WOOCOMMERCE = Layout(
    "WooCommerce",
    ("Order Number", "Email (Billing)"),
    _roles(
        "order=Order Number; customer=Email (Billing)|Customer User ID; other_id=Customer User ID;"
        "email=Email (Billing); phone=Phone (Billing); buyer=Full Name (Billing)|Last Name (Billing);"
        "time=Order Date; item=SKU;"
        "name=Item Name|Product Name; category=Category; quantity=Quantity|Quantity (- Refund); price=Item Cost;"
        "status=Order Status; order_shipping=Order Shipping Amount; order_tax=Order Total Tax Amount;"
        "order_total=Order Total Amount; order_refund=Order Refund Amount; currency=Currency|Order Currency"
    ),
    guests=("0",),
    less_refunds="Quantity (- Refund)",
)

LAYOUTS = (
    Layout(
        "Shopify",
        ("Name", "Lineitem quantity", "Lineitem price"),
        _roles(
            "order=Name; customer=Email; other_id=Phone|Billing Phone; email=Email; phone=Phone|Billing Phone;"
            "buyer=Billing Name; time=Created at|Paid at; item=Lineitem sku; name=Lineitem name; brand=Vendor;"
            "quantity=Lineitem quantity; price=Lineitem price; discount=Lineitem discount; order_subtotal=Subtotal;"
            "order_discount=Discount Amount; order_shipping=Shipping; order_tax=Taxes; order_total=Total;"
            "order_refund=Refunded Amount; status=Financial Status; cancelled=Cancelled at; currency=Currency;"
            "consent=Accepts Marketing; channel=Source; store=Location"
        ),
    ),
    Layout(
        "Square",
        ("Transaction ID", "Net Sales", "Gross Sales", "Date"),
        _roles(
            "order=Transaction ID; customer=Customer ID; time=Date; clock=Time; item=SKU; name=Item;"
            "category=Category; quantity=Qty; amount=Net Sales; discount=Discounts; action=Event Type;"
            "store=Location; channel=Channel|Dining Option; status=Transaction Status"
        ),
    ),
    Layout(
        "Toast",
        ("Order Id", "Menu Item", "Net Price"),
        _roles(
            "order=Order Id; time=Order Date|Sent Date; item=Master Id|Item Id; name=Menu Item; quantity=Qty;"
            "category=Menu Group|Sales Category; amount=Net Price; discount=Discount|Discnt; void=Void?;"
            "gift_card=Deferred; store=Location; channel=Dining Option"
        ),
        date_order="mdy",
    ),
    _WOOCOMMERCE,
    replace(_WOOCOMMERCE, signs=("Order Number", "Item Name", "Item Cost", "Order Total Amount")),
    replace(_WOOCOMMERCE, signs=("Order Number", "Customer User ID")),
    Layout(
        "Etsy",
        ("Sale Date", "Item Total", "Order ID"),
        _roles(
            "order=Order ID; customer=Buyer; time=Sale Date; item=Listing ID|SKU; name=Item Name; quantity=Quantity;"
            "gross=Item Total; order_discount=Discount Amount; order_shipping=Order Shipping|Order Delivery;"
            "currency=Currency"
        ),
        date_order="mdy",
    ),
    Layout(
        "Magento",
        ("ID", "Purchase Date", "Grand Total (Base)"),
        _roles(
            "order=ID; customer=Customer Email; email=Customer Email; buyer=Bill-to Name; time=Purchase Date;"
            "amount=Subtotal; order_refund=Total Refunded; order_shipping=Shipping and Handling; status=Status;"
            "order_total=Grand Total (Purchased)|Grand Total (Base); base_total=Grand Total (Base);"
            "store=Purchase Point"
        ),
        refunded=("closed",),
    ),
    Layout(
        "Stripe",
        ("id", "Amount", "Amount Refunded"),
        _roles(
            "order=id; customer=Customer ID|Customer Email; email=Customer Email; phone=Customer Phone;"
            "time=Created date (UTC)|Created (UTC)|Created; amount=Amount; order_refund=Amount Refunded;"
            "currency=Currency; status=Status"
        ),
    ),
    Layout(
        "Amazon",
        ("purchase-date", "product-name", "item-price", "item-tax"),
        _roles(
            "order=amazon-order-id|order-id; customer=buyer-email; time=purchase-date; item=sku; name=product-name;"
            "quantity=quantity-purchased|quantity; gross=item-price; discount=item-promotion-discount;"
            "shipping=shipping-price; status=order-status; currency=currency; channel=sales-channel"
        ),
    ),
    Layout(
        "Complete Journey",
        ("household_id", "basket_id", "sales_value"),
        _roles(
            "customer=household_id; order=basket_id; time=transaction_timestamp; item=product_id; quantity=quantity;"
            "amount=sales_value; discount=retail_disc; store=store_id; merchant=manufacturer_id"
        ),
    ),
    Layout("Tmall", ("user_id", "cat_id", "time_stamp", "action_type"), _TMALL, year=2014, actions=_CONTEST_ACTIONS),
    Layout("Tmall", ("user_id", "cat_id", "month", "day", "action"), _TMALL, year=2014, actions=_CONTEST_ACTIONS),
    Layout(
        "Tmall brands",
        ("user_id", "brand_id", "type", "visit_datetime"),
        _TMALL,
        date_order="mdy",
        year=2014,
        actions={"0": "click", "1": "purchase", "2": "favourite", "3": "cart"},
    ),
)
GENERIC = Layout(GENERIC_LAYOUT, (), {})


def recognise(columns: Iterable[str]) -> Layout:
    """The layout whose signs are all among these headers."""
    present = set(map(plain, columns))
    return next((layout for layout in LAYOUTS if present >= set(map(plain, layout.signs))), GENERIC)
