"""WooCommerce's REST API v3, from its documentation, and an export of Advanced Order Export."""

from base64 import b64encode
from datetime import datetime, timedelta
from itertools import takewhile

from standins.server import Reply, StandIn
from standins.shop import PRODUCTS, ZONE, decimal, utc


class WooCommerceStandIn(StandIn):
    name = "woocommerce"
    secrets = {"REGULARS_WOOCOMMERCE_KEY": "ck_hush1130", "REGULARS_WOOCOMMERCE_SECRET": "cs_hush7755"}

    version = "10.1.0"
    """None if the key may not read it."""
    discounts = True
    """Whether the export has the two optional columns that show them."""

    def __init__(self, shop):
        super().__init__(shop)
        self.statuses = {}
        """By an order's number, one that takes the place of the usual."""

    def is_orders(self, request):
        return request.query.get("status") == "any"

    def answer(self, request):
        if request.path == "/wp-json/":
            return Reply({"name": "Leaf &amp; Pot", "timezone_string": ZONE.key})
        if request.headers["Authorization"] != "Basic " + b64encode(":".join(self.secrets.values()).encode()).decode():
            return _error("woocommerce_rest_cannot_view", "Sorry, you cannot list resources.", 401)
        if request.path == "/wp-json/wc/v3/system_status":
            refusal = _error("woocommerce_rest_cannot_view", "Sorry, you cannot list resources.", 403)
            return Reply({"environment": {"version": self.version}}) if self.version else refusal
        if (size := int(request.query["per_page"])) > 100:
            return _error("rest_invalid_param", "Invalid parameter(s): per_page", 400)
        every, shown = {
            "orders": lambda: (self._orders(request.query), self._order),
            "products": lambda: (PRODUCTS, _product),
            "products/1/variations": lambda: (PRODUCTS[:1], _variation),
        }[request.path.removeprefix("/wp-json/wc/v3/")]()
        size = min(size, self.page)
        page = every[(int(request.query.get("page", 1)) - 1) * size :][:size]
        self.served += len(page) * self.is_orders(request)
        counts = {"X-WP-Total": len(every), "X-WP-TotalPages": -(-len(every) // size)}
        return Reply(list(map(shown, page)), headers=counts)

    def _orders(self, query):
        """Both ends are left out of a range."""
        ends = (query.get(f"modified_{end}") for end in ("after", "before"))
        after, before = (end and datetime.fromisoformat(f"{end}Z") for end in ends)
        assert not after or query["dates_are_gmt"] == "true"
        orders, trashed = self.shop.changed(after and after + timedelta(seconds=1)), query.get("status") == "trash"
        orders = takewhile(lambda order: self.shop.updated(order) < before, orders) if before else orders
        if trashed or self.statuses:
            orders = (order for order in orders if (self.statuses.get(order.number) == "trash") == trashed)
        return sorted(orders, key=lambda order: order.number) if query.get("orderby") == "id" else list(orders)

    def _status(self, order):
        usual = "refunded" if self.shop.refund(order) == order.total else "completed"
        return self.statuses.get(order.number, "cancelled" if self.shop.has(order.cancelled) else usual)

    def _order(self, order):
        refund, person = self.shop.refund(order), order.person
        return {
            "id": order.number,
            "number": str(order.number),
            "status": self._status(order),
            "currency": "USD",
            "date_created": f"{order.local:%Y-%m-%dT%H:%M:%S}",
            "date_modified_gmt": utc(self.shop.updated(order))[:-1],
            "customer_id": person.number + 1 if person else 0,
            "billing": {"first_name": "", "last_name": "", "email": person.email if person else "", "phone": ""},
            "shipping_total": decimal(order.shipping),
            "total_tax": decimal(order.tax),
            "total": decimal(order.total),
            "line_items": [
                {"name": line.product.name, "sku": line.product.sku, "quantity": line.quantity}
                | {"subtotal": decimal(line.gross), "total": decimal(line.net), "price": line.net / line.quantity / 100}
                for line in order.lines
            ],
            "fee_lines": [],
            "refunds": [{"id": 1, "reason": "", "total": decimal(-refund)}] * bool(refund),
        }

    def exported(self, order):
        for line in order.lines:
            more = {"Order Line (w/o tax)": decimal(line.net), "Item Discount Amount": decimal(line.off)}
            yield (more if self.discounts else {}) | {
                "Order Number": order.number,
                "Order Status": self._status(order).title(),
                "Order Date": f"{order.local:%Y-%m-%d %H:%M}",
                "Email (Billing)": order.person and order.person.email,
                "Order Shipping Amount": decimal(order.shipping),
                "Order Refund Amount": decimal(self.shop.refund(order)),
                "Order Total Amount": decimal(order.total),
                "Order Total Tax Amount": decimal(order.tax),
                "SKU": line.product.sku,
                "Item Name": line.product.name,
                "Quantity": line.quantity,
                "Item Cost": decimal(line.net // line.quantity),
            }


def _error(code, message, status):
    return Reply({"code": code, "message": message, "data": {"status": status}}, status)


def _product(product):
    """The first is sold as a variation."""
    varies = product is PRODUCTS[0]
    return {
        "id": int(product.sku) + 1,
        "name": product.name,
        "type": "variable" if varies else "simple",
        "sku": "" if varies else product.sku,
        "price": decimal(product.cents),
        "categories": [{"id": 1, "name": product.category}],
        "images": [],
    }


def _variation(product):
    return {"id": 99, "sku": product.sku, "price": decimal(product.cents), "attributes": []}
