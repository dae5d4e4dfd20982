"""Shopify's Admin GraphQL API and its export of orders."""

import re
from datetime import datetime, timedelta
from functools import cache
from itertools import islice

from graphql import parse, value_from_ast_untyped

from standins.server import Reply, StandIn
from standins.shop import PRODUCTS, ZONE, decimal, utc

parsed = cache(parse)


def money(cents):
    return {"shopMoney": {"amount": decimal(cents)}}


def paged(nodes, first, after=None):
    start = int(after or 0)
    more = {"hasNextPage": start + first < len(nodes), "endCursor": str(start + first)}
    return {"nodes": nodes[start : start + first], "pageInfo": more}


def select(value, node, variables):
    """What a query asks of plain data. The schema itself is slow to load, so one test compares the two."""
    if value is None or node.selection_set is None:
        return value
    if isinstance(value, list):
        return [select(one, node, variables) for one in value]
    found = {}
    for field in node.selection_set.selections:
        if callable(own := value[field.name.value]):
            own = own(None, **{a.name.value: value_from_ast_untyped(a.value, variables) for a in field.arguments})
        found[(field.alias or field.name).value] = select(own, field, variables)
    return found


class ShopifyStandIn(StandIn):
    name = "shopify"
    secrets = {"REGULARS_SHOPIFY_CLIENT_ID": "client-8841", "REGULARS_SHOPIFY_CLIENT_SECRET": "shpss_hush4471"}
    scopes = ("read_orders", "read_all_orders", "read_customers", "read_products")
    tokens = 0
    """Raising it makes the last token expire."""

    def is_orders(self, request):
        return "orders(" in request.body.get("query", "")

    def answer(self, request):
        if request.path == "/admin/oauth/access_token":
            wanted = dict(zip(("client_id", "client_secret"), self.secrets.values(), strict=True))
            if request.body != wanted | {"grant_type": "client_credentials"}:
                return Reply({"error": "invalid_client"}, 400)
            self.tokens += 1
            return Reply({"access_token": f"shpat_{self.tokens}", "scope": ",".join(self.scopes), "expires_in": 86399})
        if request.headers["X-Shopify-Access-Token"] != f"shpat_{self.tokens}":
            return Reply({"errors": "[API] Invalid API key or access token"}, 401)
        data = select(self.root(), parsed(request.body["query"]).definitions[0], request.body["variables"])
        return Reply({"data": data}, headers={"X-Shopify-API-Version": request.path.split("/")[3]})

    def root(self):
        shop = {"id": "gid://shopify/Shop/1", "name": "Leaf & Pot", "createdAt": utc(self.shop.start)}
        return {
            "shop": shop | {"ianaTimezone": ZONE.key, "currencyCode": "USD"},
            "currentAppInstallation": {"accessScopes": [{"handle": scope} for scope in self.scopes]},
            "orders": self._orders,
            "order": lambda _, id: self._order(self.shop.orders[int(id.rpartition("/")[2]) - 1001]),
            "customers": self._customers,
            "productVariants": lambda _, first, after, **defaults: paged(list(map(_variant, PRODUCTS)), first, after),
        }

    def _orders(self, _, first, after, query, sortKey, **defaults):
        assert first <= 250 and sortKey == "UPDATED_AT"
        place = [datetime.fromisoformat(re.fullmatch("updated_at:>='(.*)'", query)[1])] if query else []
        if after:
            place = datetime.fromisoformat(after.split()[0]), int(after.split()[1]) + 1
        limited, size = "read_all_orders" not in self.scopes, min(first, self.page)
        orders = (one for one in self.shop.changed(*place) if not limited or self.shop.now - one.time <= timedelta(60))
        more, orders = len(orders := list(islice(orders, size + 1))) > size, orders[:size]
        self.served += len(orders)
        end = f"{utc(self.shop.updated(orders[-1]))} {orders[-1].number}" if orders else None
        return {"nodes": list(map(self._order, orders)), "pageInfo": {"hasNextPage": more, "endCursor": end}}

    def _status(self, order):
        if self.shop.has(order.cancelled):
            return "VOIDED"
        return {0: "PAID", order.total: "REFUNDED"}.get(self.shop.refund(order), "PARTIALLY_REFUNDED")

    def _order(self, order):
        lines = [
            {
                "name": line.product.name,
                "sku": line.product.sku,
                "vendor": "Leaf & Pot",
                "quantity": line.quantity,
                "isGiftCard": False,
                "originalUnitPriceSet": money(line.product.cents),
                "discountAllocations": [{"allocatedAmountSet": money(line.off)}] * bool(line.off),
            }
            for line in order.lines
        ]
        cancelled, refund = self.shop.has(order.cancelled), self.shop.refund(order)
        return {
            "id": f"gid://shopify/Order/{order.number}",
            "name": f"#{order.number}",
            "processedAt": utc(order.time),
            "updatedAt": utc(self.shop.updated(order)),
            "cancelledAt": utc(order.cancelled) if cancelled else None,
            "test": False,
            "email": order.person and order.person.email,
            "displayFinancialStatus": self._status(order),
            "currencyCode": "USD",
            "sourceName": "web",
            **dict.fromkeys(["phone", "retailLocation", "billingAddress"]),
            "subtotalPriceSet": money(order.net),
            "totalShippingPriceSet": money(order.shipping),
            "totalTaxSet": money(order.tax),
            "totalPriceSet": money(order.total),
            "currentTotalPriceSet": money(0 if cancelled else order.total - refund),
            "totalRefundedSet": money(refund),
            "lineItems": lambda _, first, after=None, **defaults: paged(lines, first, after),
        }

    def _customers(self, _, first, after, **defaults):
        page = paged(self.shop.people, min(first, self.page), after)
        emails = (
            {
                "emailAddress": person.email,
                "marketingState": "SUBSCRIBED" if person.agrees else "UNSUBSCRIBED",
                "marketingUpdatedAt": utc(person.answered),
            }
            for person in page["nodes"]
        )
        return page | {"nodes": [{"defaultEmailAddress": email, "defaultPhoneNumber": None} for email in emails]}

    def exported(self, order):
        """The order's own cells are on its first line, and a discount code is in no line's discount."""
        whole = {
            "Financial Status": self._status(order).lower(),
            "Currency": "USD",
            "Subtotal": decimal(order.net),
            "Shipping": decimal(order.shipping),
            "Taxes": decimal(order.tax),
            "Total": decimal(order.total),
            "Discount Amount": decimal(sum(line.off for line in order.lines)),
            "Cancelled at": utc(order.cancelled) if self.shop.has(order.cancelled) else "",
            "Refunded Amount": decimal(self.shop.refund(order)),
            "Location": "",
            "Source": "web",
        }
        for n, line in enumerate(order.lines):
            yield (whole if n == 0 else {}) | {
                "Name": f"#{order.number}",
                "Email": order.person and order.person.email,
                "Created at": f"{order.local:%Y-%m-%d %H:%M:%S %z}",
                "Lineitem quantity": line.quantity,
                "Lineitem name": line.product.name,
                "Lineitem price": decimal(line.product.cents),
                "Lineitem sku": line.product.sku,
                "Lineitem discount": "0.00",
                "Vendor": "Leaf & Pot",
            }


def _variant(product):
    return {
        "sku": product.sku,
        "title": "Default Title",
        "price": decimal(product.cents),
        "inventoryItem": {"unitCost": {"amount": decimal(product.cents // 2)}},
        "product": {"title": product.name, "productType": product.category, "status": "ACTIVE"},
    }
