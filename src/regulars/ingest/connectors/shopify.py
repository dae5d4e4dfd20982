"""Shopify, through its Admin GraphQL API."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from regulars.ingest.connectors.base import Errand, PartialAccessError
from regulars.ingest.connectors.client import Answer, Client, PassingError, RemoteError, detail
from regulars.ingest.connectors.settings import ShopifySettings
from regulars.ingest.connectors.stage import Fetched
from regulars.ingest.connectors.vendor import Account, Json, Vendor, moment, stamp

VERSION = "2026-10"
TOKEN, CLIENT_ID, CLIENT_SECRET = (f"REGULARS_SHOPIFY_{name}" for name in ("TOKEN", "CLIENT_ID", "CLIENT_SECRET"))
WINDOW = timedelta(days=60)
"""The orders that a key shows without read_all_orders."""
_MONEY, _PAGE = "{ shopMoney { amount } }", "pageInfo { hasNextPage endCursor }"
_LINES = f"""{_PAGE} nodes {{ name sku vendor quantity isGiftCard originalUnitPriceSet {_MONEY}
    discountAllocations {{ allocatedAmountSet {_MONEY} }} }}"""
SHOP = """{ shop { id name createdAt ianaTimezone currencyCode } currentAppInstallation { accessScopes { handle } } }"""
ORDERS = f"""query($first: Int!, $after: String, $query: String) {{
  page: orders(first: $first, after: $after, query: $query, sortKey: UPDATED_AT) {{ {_PAGE} nodes {{
    id name processedAt updatedAt cancelledAt test email phone displayFinancialStatus currencyCode sourceName
    retailLocation {{ name }} billingAddress {{ name phone }} subtotalPriceSet {_MONEY} totalShippingPriceSet {_MONEY}
    totalTaxSet {_MONEY} totalPriceSet {_MONEY} currentTotalPriceSet {_MONEY} totalRefundedSet {_MONEY}
    lineItems(first: 10) {{ {_LINES} }} }} }} }}"""
LINES = f"""query($first: Int!, $after: String, $id: ID!) {{
  order(id: $id) {{ page: lineItems(first: $first, after: $after) {{ {_LINES} }} }} }}"""
CUSTOMERS = f"""query($first: Int!, $after: String) {{ page: customers(first: $first, after: $after) {{ {_PAGE}
  nodes {{ defaultEmailAddress {{ emailAddress marketingState marketingUpdatedAt }}
    defaultPhoneNumber {{ phoneNumber }} }} }} }}"""
VARIANTS = f"""query($first: Int!, $after: String) {{ page: productVariants(first: $first, after: $after) {{ {_PAGE}
  nodes {{ sku title price inventoryItem {{ unitCost {{ amount }} }} product {{ title productType status }} }} }} }}"""


class _TooCostlyError(RemoteError):
    """The query asked for more than one may."""


class Shopify(Vendor[ShopifySettings]):
    """Orders, products, and each customer's consent to email."""

    label = "Shopify"
    roles = {"gift_card": "Lineitem gift card", "test": "Test"}
    columns = (
        *("Name", "Email", "Phone", "Billing Name", "Created at", "Cancelled at", "Financial Status", "Currency"),
        *("Source", "Location", "Subtotal", "Shipping", "Taxes", "Total", "Refunded Amount", "Vendor"),
        *("Lineitem name", "Lineitem sku", "Lineitem quantity", "Lineitem price", "Lineitem discount", *roles.values()),
    )

    def connect(self) -> Client:
        return Client(self.label, self.settings.shop, self.secrets)

    def account(self) -> Account:
        self._sign_in()
        answer = self._query(SHOP)
        shop, app = answer.body["data"]["shop"], answer.body["data"]["currentAppInstallation"]
        self.scopes = {scope["handle"].replace("write_", "read_") for scope in app["accessScopes"]}
        needed = ["read_orders", "read_customers", *["read_products"] * self.settings.catalogue]
        if lacking := [scope for scope in needed if scope not in self.scopes]:
            raise RemoteError(f"Shopify's key lacks {' and '.join(lacking)}. Add that to the app's scopes.")
        self.zone, notes = ZoneInfo(shop["ianaTimezone"]), []
        limited = "read_all_orders" not in self.scopes
        self.floor = answer.time - WINDOW if limited and moment(shop["createdAt"]) < answer.time - WINDOW else None
        if limited:
            notes.append("The key lacks read_all_orders, so it shows no order, or refund of one, after 60 days.")
        if (served := answer.headers.get("x-shopify-api-version", VERSION)) != VERSION:
            notes.append(f"Shopify answered with version {served:.20} of its API, not {VERSION}. Upgrade Regulars.")
        who = shop["id"] + " recent" * limited  # so that everything is read once the scope is granted
        return Account(who, shop["name"], answer.time, shop["ianaTimezone"], shop["currencyCode"], notes)

    def visible_from(self, errand: Errand, since: datetime | None) -> datetime | None:
        if self.floor is None or self.settings.recent_only or (since and since >= self.floor):
            return self.floor
        day = self.floor.astimezone(self.zone).date()
        stored = [export.spans for export in errand.history.exports if export.layout == self.label and export.spans]
        if any(spans[0].first < day for spans in stored) and any(spans[-1].last >= day for spans in stored):
            return self.floor
        raise PartialAccessError(
            f"Shopify's key shows only the orders since {day}, and the history does not reach that day. Add "
            "read_all_orders to the app's scopes, or add Shopify's export of all orders with `regulars build`, or set "
            "recent_only = true under [connect.shopify].",
            setting="recent_only",
        )

    def orders(self, stream: str, since: datetime | None) -> Iterator[list[Fetched]]:
        for page in self._pages(ORDERS, 50, query=since and f"updated_at:>='{stamp(since)}'"):
            yield [self._order(order) for order in page]

    def people(self, since: datetime | None) -> Iterator[list[Json]]:
        def person(email: Json, phone: str | None) -> Json:
            consent: str | None = "yes" if email["marketingState"] == "SUBSCRIBED" else "no"
            if consent == "yes" and since and not ((then := email["marketingUpdatedAt"]) and moment(then) >= since):
                consent = None
            address = email["emailAddress"]
            return {"customer": address, "email": address, "phone": phone, "consent": consent}

        for page in self._pages(CUSTOMERS, 250):
            known = ((one["defaultEmailAddress"], one["defaultPhoneNumber"] or {}) for one in page)
            yield [person(email, phone.get("phoneNumber")) for email, phone in known if email]

    def products(self) -> Iterator[list[Json]]:
        def product(variant: Json, parent: Json) -> Json:
            name = parent["title"] + f" - {variant['title']}" * (variant["title"] != "Default Title")
            money = {"price": variant["price"], "cost": (variant["inventoryItem"]["unitCost"] or {}).get("amount")}
            return {"item": variant["sku"] or name, "name": name, "category": parent["productType"], **money}

        for page in self._pages(VARIANTS, 200):
            yield [product(one, one["product"]) for one in page if one["product"]["status"] == "ACTIVE"]

    def _order(self, order: Json) -> Fetched:
        lines, more = order["lineItems"]["nodes"], order["lineItems"]["pageInfo"]
        if more["hasNextPage"]:
            lines += [line for page in self._pages(LINES, 100, more["endCursor"], id=order["id"]) for line in page]
        billing, total = order["billingAddress"] or {}, _money(order["totalPriceSet"])
        removed = total - _money(order["currentTotalPriceSet"])  # by a return or an edit, perhaps with no money back
        whole = {
            "Name": order["name"],
            "Email": order["email"],
            "Phone": order["phone"] or billing.get("phone"),
            "Billing Name": billing.get("name"),
            "Created at": moment(order["processedAt"]).astimezone(self.zone).strftime("%Y-%m-%d %H:%M:%S %z"),
            "Cancelled at": order["cancelledAt"],
            "Financial Status": (order["displayFinancialStatus"] or "").lower(),
            "Currency": order["currencyCode"],
            "Source": order["sourceName"],
            "Location": (order["retailLocation"] or {}).get("name"),
            "Subtotal": order["subtotalPriceSet"] and str(_money(order["subtotalPriceSet"])),
            "Shipping": str(_money(order["totalShippingPriceSet"])),
            "Taxes": str(_money(order["totalTaxSet"])),
            "Total": str(total),
            "Refunded Amount": str(max(_money(order["totalRefundedSet"]), removed)),
            "Test": order["test"],
        }
        rows = [
            whole
            | {
                "Vendor": line["vendor"],
                "Lineitem name": line["name"],
                "Lineitem sku": line["sku"],
                "Lineitem quantity": line["quantity"],
                "Lineitem price": str(_money(line["originalUnitPriceSet"])),
                "Lineitem discount": str(sum(_money(off["allocatedAmountSet"]) for off in line["discountAllocations"])),
                "Lineitem gift card": line["isGiftCard"],
            }
            for line in lines
        ]
        return Fetched(order["id"], moment(order["updatedAt"]), order["email"], rows)

    def _pages(self, text: str, first: int, after: str | None = None, **variables: Any) -> Iterator[list[Json]]:
        """The nodes of what a query calls `page`. Pages shrink until Shopify finds them cheap enough."""
        while True:
            try:
                data = self._query(text, first=first, after=after, **variables).body["data"]
            except _TooCostlyError:
                if not (first := first // 2):
                    raise
                continue
            page = data.get("order", data)["page"]
            yield page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            if page["pageInfo"]["endCursor"] in (None, after):
                raise RemoteError("Shopify has more pages, but did not say where they start. Run this again.")
            after = page["pageInfo"]["endCursor"]

    def _query(self, text: str, **variables: Any) -> Answer:
        def send() -> Answer:
            body = {"query": text, "variables": variables}
            return self.client.call("POST", f"/admin/api/{VERSION}/graphql.json", json=body, check=self._check)

        try:
            answer = send()
        except RemoteError as error:
            if error.status != 401 or self.secrets.get(TOKEN):
                raise
            self._sign_in()  # a token lasts a day
            answer = send()
        if wait := _refill(answer.body):
            self.client.pause(wait)
        return answer

    def _check(self, answer: Answer) -> None:
        """Data that comes with errors is not whole, so none of it is used."""
        if not (errors := answer.body.get("errors")):
            return
        codes = {(error.get("extensions") or {}).get("code") for error in errors if isinstance(error, dict)}
        message = self.client.says(f"answered: {detail(errors)}.")
        if codes & {"THROTTLED", "INTERNAL_SERVER_ERROR", "TIMEOUT"}:
            raise PassingError(message, wait=_refill(answer.body))
        raise (_TooCostlyError if "MAX_COST_EXCEEDED" in codes else RemoteError)(message)

    def _sign_in(self) -> None:
        if not (token := self.secrets.get(TOKEN)):
            keys = {"client_id": self.secrets.need(CLIENT_ID), "client_secret": self.secrets.need(CLIENT_SECRET)}
            self.client.headers.pop("X-Shopify-Access-Token", None)
            grant = {"grant_type": "client_credentials", **keys}
            answer = self.client.call("POST", "/admin/oauth/access_token", data=grant)
            token = self.secrets.guard(answer.body["access_token"])
        self.client.headers["X-Shopify-Access-Token"] = token


def _money(bag: Json | None) -> Decimal:
    return Decimal(bag["shopMoney"]["amount"]) if bag else Decimal(0)


def _refill(body: Json) -> float:
    """The seconds until the bucket can pay for such a query again."""
    cost = (body.get("extensions") or {}).get("cost") or {}
    if not (bucket := cost.get("throttleStatus")):
        return 0
    return max(cost["requestedQueryCost"] - bucket["currentlyAvailable"], 0) / bucket["restoreRate"]
