"""Square's Orders, Catalog and Customers APIs, and its export of item details."""

from bisect import bisect_right
from datetime import datetime, timedelta
from itertools import islice

from standins.server import Reply, StandIn
from standins.shop import PRODUCTS, ZONE, decimal, utc


def money(cents):
    return {"amount": cents, "currency": "USD"}


class SquareStandIn(StandIn):
    """A return is an order of its own. One that was offline arrives with its old time of change too."""

    name = "square"
    secrets = {"REGULARS_SQUARE_TOKEN": "EAAAhush2093"}
    locations = 2
    exported_ids = "SS"
    """What the ids of a sale and of its refund begin with in the export. In the API it is S and R."""
    _listed = None, []

    def is_orders(self, request):
        return request.path == "/v2/orders/search"

    def answer(self, request):
        if request.headers["Authorization"] != f"Bearer {self.secrets['REGULARS_SQUARE_TOKEN']}":
            error = {"category": "AUTHENTICATION_ERROR", "code": "ACCESS_TOKEN_EXPIRED", "detail": "It has expired."}
            return Reply({"errors": [error]}, 401)
        routes = {
            "GET /v2/locations": self._locations,
            "POST /v2/orders/search": self._search,
            "POST /v2/orders/batch-retrieve": self._retrieve,
            "POST /v2/catalog/search": _catalogue,
            "GET /v2/customers": self._customers,
        }
        return Reply(routes[f"{request.method} {request.path}"](**request.body, **request.query))

    def _locations(self):
        facts = {"timezone": ZONE.key, "currency": "USD", "business_name": "Leaf & Pot"}
        return {"locations": [{"id": f"L{n}", "name": f"Store {n}", **facts} for n in range(self.locations)]}

    def changes(self):
        if self._listed[0] is not self.shop.visible:
            has, orders = self.shop.has, self.shop.visible
            sales = [(max(filter(has, (o.time, o.cancelled, o.touched))), o.number, False) for o in orders]
            returns = [(o.refunded, o.number, True) for o in orders if has(o.refunded)]
            self._listed = self.shop.visible, sorted(sales + returns)
        return self._listed[1]

    def _search(self, location_ids, query, limit, cursor=""):
        assert len(location_ids) <= 10 and limit <= 1000 and query["sort"]["sort_field"] == "UPDATED_AT"
        since = query["filter"]["date_time_filter"]["updated_at"]["start_at"] if "filter" in query else "2000-01-01T00Z"
        time, number, back = (cursor or f"{since} 0 0").split()
        after, size = (datetime.fromisoformat(time), int(number), int(back)), min(limit, self.page)
        changes = islice(self.changes(), bisect_right(self.changes(), after), None)
        found = (one for one in changes if f"L{one[1] % self.locations}" in location_ids)
        more, found = len(found := list(islice(found, size + 1))) > size, found[:size]
        self.served += len(found)
        orders = [(self._return if back else self._sale)(self.shop.orders[n - 1001], time) for time, n, back in found]
        body = {"orders": orders} if orders else {}
        return body | ({"cursor": f"{utc(found[-1][0])} {found[-1][1]} {found[-1][2]:d}"} if more else {})

    def _retrieve(self, order_ids):
        assert len(order_ids) <= 100
        return {"orders": [self._sale(self.shop.orders[int(one[1:]) - 1001], self.shop.now) for one in order_ids]}

    def _sale(self, order, updated):
        tender = {"type": "CARD", "created_at": utc(order.time), "amount_money": money(order.net + order.tax)}
        tender["card_details"] = {"status": "VOIDED" if self.shop.has(order.cancelled) else "CAPTURED"}
        return {
            "id": f"S{order.number}",
            "location_id": f"L{order.number % self.locations}",
            "state": "CANCELED" if self.shop.has(order.cancelled) else "COMPLETED",
            "created_at": utc(order.time - timedelta(minutes=3)),
            "updated_at": utc(updated),
            "line_items": [_line(line, "gross_sales_money") | {"item_type": "ITEM"} for line in order.lines],
            "tenders": [tender | ({"customer_id": f"C{order.person.number}"} if order.person else {})],
        }

    def _return(self, order, updated):
        lines = [_line(order.lines[0], "gross_return_money")]
        return {
            "id": f"R{order.number}",
            "location_id": f"L{order.number % self.locations}",
            "state": "COMPLETED",
            "created_at": utc(updated),
            "updated_at": utc(updated),
            "returns": [{"source_order_id": f"S{order.number}", "return_line_items": lines}],
        }

    def _customers(self, limit, cursor=0):
        start, end = int(cursor), int(cursor) + min(int(limit), self.page)
        customers = [
            {"id": f"C{one.number}", "email_address": one.email, "preferences": {"email_unsubscribed": not one.agrees}}
            for one in self.shop.people[start:end]
        ]
        return {"customers": customers} | ({"cursor": str(end)} if end < len(self.shop.people) else {})

    def exported(self, order):
        sale, refund = self.exported_ids
        events = [(sale, order.time, 1, line) for line in order.lines if not self.shop.has(order.cancelled)]
        events += [(refund, order.refunded, -1, order.lines[0])] * self.shop.has(order.refunded)
        for kind, time, sign, line in events:
            figures = {"Gross Sales": line.gross, "Discounts": -line.off, "Net Sales": line.net, "Tax": line.tax}
            yield {
                "Date": f"{time.astimezone(ZONE):%Y-%m-%d}",
                "Time": f"{time.astimezone(ZONE):%H:%M:%S}",
                "Time Zone": "Eastern Time (US & Canada)",
                "Category": line.product.category,
                "Item": line.product.name,
                "Qty": f"{sign * line.quantity}.0",
                "SKU": line.product.sku,
                **{name: "-" * (sign * cents < 0) + f"${decimal(abs(cents))}" for name, cents in figures.items()},
                "Transaction ID": f"{kind}{order.number}",
                "Event Type": "Payment" if sign > 0 else "Refund",
                "Location": f"Store {order.number % self.locations}",
                "Customer ID": order.person and f"C{order.person.number}",
            }


def _line(line, gross):
    return {
        "catalog_object_id": f"V{line.product.sku}",
        "name": line.product.name,
        "quantity": str(line.quantity),
        gross: money(line.gross),
        "total_discount_money": money(line.off),
        "total_tax_money": money(line.tax),
    }


def _catalogue(object_types, include_deleted_objects, limit):
    objects = [{"type": "CATEGORY", "id": name, "category_data": {"name": name}} for name in ("Tea", "Ware")]
    for sku, name, category, cents in PRODUCTS:
        item = {"name": name, "categories": [{"id": category}]}
        variation = {"item_id": f"I{sku}", "sku": sku, "price_money": money(cents)}
        objects.append({"type": "ITEM", "id": f"I{sku}", "item_data": item})
        objects.append({"type": "ITEM_VARIATION", "id": f"V{sku}", "item_variation_data": variation})
    return {"objects": [one for one in objects if one["type"] in object_types]}
