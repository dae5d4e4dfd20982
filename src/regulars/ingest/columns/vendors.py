"""The exports that are recognised by name. To add one, list a few headers that only it has, and its roles."""

from collections.abc import Sequence
from dataclasses import replace

from regulars.ingest.columns.layouts import GENERIC, Layout, headed


def _roles(text: str) -> dict[str, str]:
    return dict(pair.strip().split("=") for pair in text.split(";"))


def _in_pesos(header: str) -> str:
    return "|".join(f"{header} ({code})" for code in ("ARS", "MXN", "CLP", "COP", "UYU", "PEN"))


SQUARE = "Square"
_TMALL = _roles(
    "customer=user_id; item=item_id; category=cat_id; merchant=seller_id|merchant_id; brand=brand_id;"
    "time=time_stamp|visit_datetime; month=month; day=day; action=action_type|action|type"
)
_CONTEST_ACTIONS = {"click": "0", "cart": "1", "purchase": "2", "favourite": "3"}
_UNPAID = {"cancelled": "pending"}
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
    statuses=_UNPAID,
    less_refunds="Quantity (- Refund)",
)
_EBAY = Layout(
    "eBay orders",
    ("Sales Record Number", "Sold For|Sale Price", "Sale Date"),
    _roles(
        "order=Order Number|Sales Record Number; time=Sale Date; customer=Buyer Username|User Id; item=Item Number;"
        "email=Buyer Email; name=Item Title; quantity=Quantity; price=Sold For|Sale Price"
    ),
    summaries=True,
)
_PAYPAL = Layout(
    "PayPal",
    ("Transaction ID", "Gross", "Fee", "Net", "Type|Description", "From Email Address|TimeZone"),
    _roles(
        "order=Transaction ID; time=Date; clock=Time; action=Type|Description; status=Status; currency=Currency;"
        "customer=From Email Address|Name; email=From Email Address; refunded_to=To Email Address; name=Item Title;"
        "other_name=Name; quantity=Quantity; order_total=Gross|Amount;"
        "order_shipping=Shipping and Handling Amount|Postage and Packing Amount; order_tax=Sales Tax|VAT"
    ),
    actions={
        "refund": "(?:payment)?(?:refund|reversal)|chargeback",
        "ignore": ".*(?:withdrawal|deposit|conversion|hold|authori[sz]ation|transfer|fee|funding|release).*|order"
        "|shoppingcartitem|invoice(?:sent|received|item)|request.*|.*(?:cashback|bonus).*|.*cardtransaction",
        "purchase": ".*payment(?:received|sent|billuserpayment)?|.*checkout.*|.*(?:here|terminal).*transaction",
    },
    statuses={"cancelled": "pending|unclaimed|removed"},
    guests=("paypal",),
    statement=True,
)
_PAYPAL_GERMAN = replace(
    _PAYPAL,
    signs=("Transaktionscode", "Brutto", "Gebühr|Entgelt", "Netto", "Typ|Beschreibung"),
    roles=_roles(
        "order=Transaktionscode; time=Datum; clock=Uhrzeit; action=Typ|Beschreibung; status=Status; currency=Währung;"
        "customer=Absender E-Mail-Adresse|Name; email=Absender E-Mail-Adresse; refunded_to=Empfänger E-Mail-Adresse;"
        "other_name=Name; name=Artikelbezeichnung; quantity=Anzahl; order_total=Brutto;"
        "order_shipping=Versand- und Bearbeitungsgebühr; order_tax=Umsatzsteuer"
    ),
    actions={
        "refund": "rückzahlung|rückbuchung",
        "ignore": ".*(?:abbuchung|auszahlung|einzahlung|bankgutschrift|umrechnung|einbehalt|autorisierung|gebühr).*",
        "purchase": ".*zahlung",
    },
    statuses={"cancelled": "ausstehend|entfernt"},
    date_order="dmy",
)
_ETSY = Layout(
    "Etsy",
    ("Sale Date", "Item Total", "Order ID"),
    _roles(
        "order=Order ID; customer=Buyer; time=Sale Date; item=Listing ID|SKU; name=Item Name; quantity=Quantity;"
        "gross=Item Total; order_discount=Discount Amount; order_shipping=Order Shipping|Order Delivery;"
        "currency=Currency"
    ),
    date_order="mdy",
)
_ETSY_2017 = replace(  # its total is already less the coupon
    _ETSY,
    signs=(*_ETSY.signs, "Coupon Discount"),
    roles={role: names for role, names in _ETSY.roles.items() if role != "gross"}
    | _roles("amount=Item Total; discount=Coupon Discount"),
)
_QUICKBOOKS = Layout(
    "QuickBooks",
    ("Type|Transaction Type", "Date|Transaction date", "Num|No.", "Amount|Amount line"),
    _roles(
        "order=Num|No.; time=Date|Transaction date; action=Transaction Type|Type; amount=Amount|Amount line;"
        "customer=Name|Customer|Customer full name|Client|(column 1); quantity=Qty|Quantity;"
        "name=Item|Product/Service|Product/Service full name|Memo|Memo/Description|Description"
    ),
    actions={
        "purchase": "invoice|salesreceipt|(?:statement)?charge",
        "ignore": "payment|deposit|estimate|salesorder|purchaseorder|bill.*|che(?:ck|que)|.*expense|.*journal.*"
        "|transfer|creditcard.*|itemreceipt|inventory.*|paycheck"
        "|.*taxpayment|(?:vendor|supplier)credit|timecharge|delayed.*",
    },
    carried={"customer": "(column 1)"},
    void_names=r"^(?:Voided|VOID:)",
    amount_as_billed=True,
)
_ODOO = Layout(
    "Odoo",
    ("*/date_order", "*/price_subtotal|*/amount_untaxed|*/amount_total|*/price_unit"),
    _roles(
        "order=*/order_id/name|Order Reference|name|*/order_id|Order Ref; time=*/date_order|Order Date|Creation Date;"
        "customer=*/order_partner_id/display_name|*/partner_id/display_name|*/partner_id/name|*/order_partner_id"
        "|*/partner_id|Customer|Customer/Name; email=*/partner_id/email|Customer/Email;"
        "name=*/product_id/display_name|*/product_id/name|Order Lines/Product|Order Lines/Product/Name|*/product_id"
        "|order_line/name|Order Lines/Description; quantity=*/product_uom_qty|*/qty|Order Lines/Quantity;"
        "amount=*/price_subtotal|Order Lines/Subtotal w/o Tax|Order Lines/Subtotal;"
        "price=*/price_unit|Order Lines/Unit Price;"
        "discount_rate=*/discount|Order Lines/Discount (%); order_subtotal=*/amount_untaxed|Untaxed Amount;"
        "order_tax=*/amount_tax|Taxes; order_total=*/amount_total|Total; status=*/order_id/state|state|Status;"
        "currency=*/currency_id|*/currency_id/name|Currency"
    ),
    statuses={"cancelled": "sent"},
    carried={"order": None},
)

LAYOUTS = (
    Layout(
        "Shopify transactions",
        ("Order", "Name", "Kind", "Gateway", "Status", "Amount"),
        _roles("order=Name; time=Created At; action=Kind; status=Status; amount=Amount; currency=Currency"),
        actions={"purchase": "sale|capture", "refund": "refund", "ignore": ".*authorization|void"},
        statuses={"cancelled": "pending|failure|error"},
    ),
    Layout(
        "Shopify",
        ("Name", "Lineitem quantity", "Lineitem price"),
        _roles(
            "order=Name; customer=Email; other_id=Phone|Billing Phone; email=Email; phone=Phone|Billing Phone;"
            "other_phone=Billing Phone;"
            "buyer=Billing Name; time=Created at|Paid at; item=Lineitem sku; name=Lineitem name; brand=Vendor;"
            "quantity=Lineitem quantity; price=Lineitem price; discount=Lineitem discount; order_subtotal=Subtotal;"
            "order_discount=Discount Amount; order_shipping=Shipping; order_tax=Taxes; order_total=Total;"
            "order_refund=Refunded Amount; status=Financial Status; cancelled=Cancelled at; currency=Currency;"
            "consent=Accepts Marketing; channel=Source; store=Location; outstanding=Outstanding Balance"
        ),
        without_status="abandoned checkouts",
    ),
    Layout(
        "Squarespace",
        ("Order ID", "Lineitem quantity", "Lineitem price", "Financial Status"),
        _roles(
            "order=Order ID; customer=Email; email=Email; phone=Billing Phone; buyer=Billing Name; time=Created at;"
            "item=Lineitem sku; name=Lineitem name; quantity=Lineitem quantity; price=Lineitem price;"
            "order_discount=Discount Amount; order_shipping=Shipping; order_tax=Taxes; order_total=Total;"
            "order_refund=Amount Refunded; status=Financial Status; cancelled=Cancelled at; currency=Currency"
        ),
    ),
    Layout(
        "Wix",
        ("Order number", "Date created", "Total order quantity", "Qty", "Price", "Shipping rate"),
        _roles(
            "order=Order number; time=Date created; clock=Time; customer=Contact email; email=Contact email; item=SKU;"
            "phone=Billing phone; buyer=Billing name; name=Item; quantity=Qty; price=Price; order_total=Total;"
            "order_shipping=Shipping rate; order_tax=Total tax; order_refund=Refunded amount; currency=Currency;"
            "payment_status=Payment status; delivery_status=Fulfillment status"
        ),
    ),
    Layout(
        SQUARE,
        ("Transaction ID", "Net Sales", "Gross Sales", "Date"),
        _roles(
            "order=Transaction ID; customer=Customer ID; time=Date; clock=Time; item=SKU; name=Item;"
            "category=Category; quantity=Qty; amount=Net Sales; discount=Discounts; action=Event Type;"
            "store=Location; channel=Channel|Dining Option; status=Transaction Status; line_refund=Partial Refunds"
        ),
        void_names=r"\(Voided\)$",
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
    Layout(
        "Toast orders",
        ("Order Id|Order #", "Opened", "Amount", "Voided|Gratuity"),
        _roles(
            "order=Order Id|Order #; time=Opened; amount=Amount; discount=Discount Amount; void=Voided; store=Location;"
            "channel=Dining Options|Order Source"
        ),
        date_order="mdy",
    ),
    Layout(
        "WooCommerce Analytics",
        ("Order #", "Customer type", "Items sold"),
        _roles(
            "order=Order #; time=Date; customer=Customer; name=Product(s); quantity=Items sold; status=Status;"
            "amount=N. Revenue|Net sales|Net revenue|N. Revenue (formatted)"
        ),
        statuses=_UNPAID,
    ),
    replace(
        _WOOCOMMERCE,
        signs=("Order Number", "Quantity", "Order Line (w/o tax)", "Item Discount Amount"),
        roles={role: names for role, names in _WOOCOMMERCE.roles.items() if role != "price"}
        | _roles("amount=Order Line (w/o tax); discount=Item Discount Amount"),
    ),
    _WOOCOMMERCE,
    replace(_WOOCOMMERCE, signs=("Order Number", "Item Name", "Item Cost", "Order Total Amount")),
    replace(_WOOCOMMERCE, signs=("Order Number", "Customer User ID")),
    Layout(
        "WooCommerce",
        ("order_number", "order_date", "payment_method_title", "order_currency", "order_total", "item_total"),
        _roles(
            "order=order_number; time=order_date; customer=customer_id|customer_email|billing_email; status=status;"
            "email=customer_email|billing_email; other_id=customer_email|billing_email; item=item_sku|sku;"
            "name=item_name|product_name; quantity=item_quantity|quantity; amount=item_total; order_total=order_total;"
            "order_shipping=shipping_total; order_tax=tax_total; currency=order_currency"
        ),
        guests=("0",),
        statuses=_UNPAID,
    ),
    Layout(
        "Xero",
        ("ContactName", "InvoiceNumber", "InvoiceDate", "DueDate", "LineAmount"),
        _roles(
            "order=InvoiceNumber; time=InvoiceDate; customer=ContactName; item=InventoryItemCode; name=Description;"
            "quantity=Quantity; amount=LineAmount; action=Type; payment_status=Status; currency=Currency"
        ),
        actions={"ignore": "bill.*"},
        statuses={"cancelled": "awaiting approval"},
    ),
    _ETSY_2017,
    _ETSY,
    Layout(
        "Etsy orders",
        ("Sale Date", "Order Value", "Order Net", "Order ID"),
        _roles(
            "order=Order ID; customer=Buyer|Buyer User ID; time=Sale Date; quantity=Number of Items; gross=Order Value;"
            "discount=Discount Amount; shipping=Shipping|Delivery; status=Status; currency=Currency;"
            "channel=Order Type; line_total=Order Total; adjusted_total=Adjusted Order Total"
        ),
        accounts="Buyer User ID",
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
        statuses={"refunded": "closed", "sold": "holded"},
    ),
    Layout(
        "Stripe",
        ("id", "Amount", "Amount Refunded"),
        _roles(
            "order=id; customer=Customer ID|Customer Email; other_id=Customer Email; email=Customer Email;"
            "phone=Customer Phone;"
            "time=Created date (UTC)|Created (UTC)|Created; amount=Amount; order_refund=Amount Refunded;"
            "currency=Currency; status=Status"
        ),
        amount_as_billed=True,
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
        "Amazon transactions",
        ("settlement id", "type", "order id", "product sales"),
        _roles(
            "order=order id; time=date/time; action=type; item=sku; name=description; quantity=quantity;"
            "gross=product sales; shipping=shipping credits; channel=marketplace; discount=promotional rebates"
        ),
        actions={"refund": ".*refund|atozguaranteeclaim", "ignore": "transfer|adjustment|debt|.*fees?|.*retrocharge"},
    ),
    Layout(
        "eBay transactions",
        ("Type", "Order number", "Item subtotal", "Net amount|Gross transaction amount"),
        _roles(
            "order=Order number; time=Transaction creation date|Transaction date; action=Type; item=Item ID;"
            "customer=Buyer username; name=Item title; quantity=Quantity; amount=Item subtotal;"
            "line_total=Gross transaction amount|Net amount; currency=Transaction currency|Payout currency"
        ),
        actions={
            "refund": "claim|paymentdispute",
            "ignore": "transfer|charge|adjustment|purchase|.*payout|reserve|hold",
        },
    ),
    _EBAY,
    replace(_EBAY, signs=("Buyer Username", "Item Number", "Item Title", "Sold For", "Sale Date")),
    _PAYPAL,
    replace(_PAYPAL, signs=("TimeZone", "Name", "Type", "Status", "Amount", "Balance|Receipt ID")),
    _PAYPAL_GERMAN,
    Layout(
        "SumUp",
        ("Réf. transaction", "Prix avant réduction", "Prix (TTC)", "Prix (HT)"),
        _roles(
            "order=Réf. transaction; time=Date; action=Type; quantity=Quantité; item=SKU; name=Description;"
            "amount=Prix (TTC); discount=Réduction; currency=Devise"
        ),
    ),
    Layout(
        "Mercado Libre",
        ("# de venta", "Fecha de venta", "# de publicación"),
        _roles(
            "order=# de venta; time=Fecha de venta; status=Estado; quantity=Unidades; customer=Comprador; item=SKU;"
            f"name=Título de la publicación; amount={_in_pesos('Ingresos por productos')};"
            f"order_refund={_in_pesos('Anulaciones y reembolsos')}"
        ),
        date_order="dmy",
    ),
    _QUICKBOOKS,
    _ODOO,
    replace(
        _ODOO,
        signs=("Order Reference|Order Ref", "Order Lines/Product|Order Lines/Subtotal|Salesperson|Untaxed Amount"),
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
        actions={"click": "0", "purchase": "1", "favourite": "2", "cart": "3"},
    ),
)


def recognise(columns: Sequence[str]) -> Layout:
    """The first layout whose signs are all among these headers."""
    return next((layout for layout in LAYOUTS if all(headed(columns, sign) for sign in layout.signs)), GENERIC)
