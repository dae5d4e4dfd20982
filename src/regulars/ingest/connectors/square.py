"""Square, through its Orders, Catalog and Customers APIs."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from regulars.core.errors import InputError
from regulars.core.text import counted, listed
from regulars.ingest.columns.vendors import SQUARE
from regulars.ingest.connectors.client import Answer, Client, PassingError, RemoteError, detail
from regulars.ingest.connectors.settings import SquareSettings
from regulars.ingest.connectors.stage import Fetched
from regulars.ingest.connectors.vendor import Account, Json, Vendor, moment, stamp

VERSION, TOKEN = "2026-11-18", "REGULARS_SQUARE_TOKEN"
PAGE, MOST_LOCATIONS, MOST_RETRIEVED = 500, 10, 100
_WHOLE_CURRENCIES = {"JPY"}
"""Of those in which Square takes payments, the ones without cents."""


class Square(Vendor[SquareSettings]):
    """Sales and returns, the catalogue, and customers' addresses. Square knows who opted out, but not who agreed."""

    label = SQUARE
    roles = {"gift_card": "Gift Card", "currency": "Currency"}
    columns = (
        *("Date", "Time", "Transaction ID", "Transaction Status", "Event Type", "Location", "Channel", "Customer ID"),
        *("Category", "Item", "SKU", "Qty", "Gross Sales", "Discounts", "Net Sales", *roles.values()),
    )
    lookback = timedelta(days=4)  # a till that is offline has 72 hours
    _catalogue: dict[str, Json] | None = None

    def connect(self) -> Client:
        headers = {"Authorization": f"Bearer {self.secrets.need(TOKEN)}", "Square-Version": VERSION}
        return Client(self.label, f"{self.settings.url}/v2", self.secrets, headers, passing=(409,))

    def account(self) -> Account:
        answer = self._call("GET", "/locations")
        every, wanted = answer.body.get("locations", []), self.settings.locations
        if unknown := [name for name in wanted if not any(name in (one["id"], one.get("name")) for one in every)]:
            names = listed([one.get("name", one["id"]) for one in every])
            raise InputError(f"Square has no location {unknown[0]!r}. Choose from {names}.", setting="locations")
        self.places = {one["id"]: one for one in every if not wanted or {one["id"], one.get("name")} & set(wanted)}

        def shared(fact: str) -> str | None:
            values = {place.get(fact) for place in self.places.values()}
            return values.pop() if len(values) == 1 else None

        title = f"{shared('business_name') or 'Square'}, with {counted(len(self.places), 'location')}"
        return Account(" ".join(sorted(self.places)), title, answer.time, shared("timezone"), shared("currency"))

    def streams(self) -> list[str]:
        ids = sorted(self.places)
        return [" ".join(ids[start : start + MOST_LOCATIONS]) for start in range(0, len(ids), MOST_LOCATIONS)]

    def orders(self, stream: str, since: datetime | None) -> Iterator[list[Fetched]]:
        query: Json = {"sort": {"sort_field": "UPDATED_AT", "sort_order": "ASC"}}
        if since:
            query["filter"] = {"date_time_filter": {"updated_at": {"start_at": stamp(since)}}}
        for page in self._pages("POST", "/orders/search", location_ids=stream.split(), query=query, limit=PAGE):
            orders, sales = page.get("orders", []), dict[str, Json]()
            ids = sorted({one.get("source_order_id") for order in orders for one in order.get("returns", [])} - {None})
            for start in range(0, len(ids), MOST_RETRIEVED):  # a return does not name its customer
                body = {"order_ids": ids[start : start + MOST_RETRIEVED]}
                found = self._call("POST", "/orders/batch-retrieve", json=body).body.get("orders", [])
                sales |= {order["id"]: order for order in found}
            yield [self._order(order, sales) for order in orders]

    def people(self, since: datetime | None) -> Iterator[list[Json]]:
        for page in self._pages("GET", "/customers", limit=100):
            yield [
                {
                    "customer": one["id"],
                    "email": one.get("email_address"),
                    "phone": one.get("phone_number"),
                    "consent": "no" if one.get("preferences", {}).get("email_unsubscribed") else None,
                }
                for one in page.get("customers", [])
            ]

    def products(self) -> Iterator[list[Json]]:
        yield [one | {"item": one["sku"] or one["name"]} for one in self._variations().values() if one["on sale"]]

    def _variations(self) -> dict[str, Json]:
        """By id, with those that were deleted: a line has its SKU and category only from here."""
        if self._catalogue is None:
            kinds = ["ITEM", "ITEM_VARIATION", "CATEGORY"]
            pages = self._pages("POST", "/catalog/search", object_types=kinds, include_deleted_objects=True, limit=1000)
            objects = {one["id"]: one for page in pages for one in page.get("objects", [])}
            self._catalogue = {
                key: _variation(one, objects) for key, one in objects.items() if one["type"] == "ITEM_VARIATION"
            }
        return self._catalogue

    def _order(self, order: Json, sales: dict[str, Json]) -> Fetched:
        """As in Square's reports, a sale is money taken. One that is cancelled after that has a return of its own."""
        place, tenders = self.places[order["location_id"]], list(filter(_is_taken, order.get("tenders", [])))
        times = (moment(one["created_at"]) for one in tenders or order.get("tenders", []) if "created_at" in one)
        paid = max(times, default=None)
        time = (paid or moment(order["created_at"])).astimezone(ZoneInfo(place.get("timezone", "UTC")))
        sources = [sales.get(one.get("source_order_id"), {}) for one in order.get("returns", [])]
        customer = next(filter(None, map(_customer, [order, *sources])), None)
        settled = (tenders or sources) and order.get("net_amount_due_money", {}).get("amount", 0) <= 0
        stands = {"COMPLETED": True, "OPEN": settled, "CANCELED": tenders}.get(order.get("state", ""))
        struck_off = self.has_stored and order.get("state") == "CANCELED"
        whole = {
            "Date": f"{time:%Y-%m-%d}",
            "Time": f"{time:%H:%M:%S}",
            "Transaction ID": order["id"],
            "Transaction Status": "Complete" if stands else "Canceled",
            "Location": place.get("name"),
            "Channel": order.get("source", {}).get("name"),
            "Customer ID": customer,
        }
        rows = [self._line(line, "gross_sales_money", 1) for line in order.get("line_items", [])]
        for one in order.get("returns", []):
            rows += [self._line(line, "gross_return_money", -1) for line in one.get("return_line_items", [])]
        rows = [whole | row for row in rows if stands or struck_off]
        return Fetched(order["id"], moment(order["updated_at"]), customer, rows)

    def _line(self, line: Json, money: str, sign: int) -> Json:
        product = self._variations().get(line.get("catalog_object_id", ""), {})
        gross, off = (sign * abs(_money(line.get(name))) for name in (money, "total_discount_money"))
        return {
            "Event Type": "Payment" if sign > 0 else "Refund",
            "Category": product.get("category"),
            "Item": line.get("name") or ("Gift Card" if line.get("item_type") == "GIFT_CARD" else "Custom Amount"),
            "SKU": product.get("sku"),
            "Qty": str(sign * abs(Decimal(line["quantity"]))),
            "Gross Sales": str(gross),
            "Discounts": str(-off),
            "Net Sales": str(gross - off),
            "Gift Card": line.get("item_type") == "GIFT_CARD",
            "Currency": line.get(money, {}).get("currency"),
        }

    def _pages(self, method: str, path: str, **asked: Any) -> Iterator[Json]:
        """A page may be empty and still have another after it."""
        while True:
            body = self._call(method, path, **{"params" if method == "GET" else "json": asked}).body
            yield body
            if not body.get("cursor"):
                return
            if body["cursor"] == asked.get("cursor"):
                raise RemoteError("Square gave the same page twice. Run this again.")
            asked["cursor"] = body["cursor"]

    def _call(self, method: str, path: str, **sent: Any) -> Answer:
        def check(answer: Answer) -> None:
            if errors := answer.body.get("errors"):
                passing = errors[0].get("category") in ("RATE_LIMIT_ERROR", "API_ERROR")
                raise (PassingError if passing else RemoteError)(self.client.says(f"answered: {detail(errors)}."))

        return self.client.call(method, path, check=check, **sent)


def _variation(variation: Json, objects: dict[str, Json]) -> Json:
    own = variation.get("item_variation_data", {})
    item = objects.get(own.get("item_id"), {}).get("item_data", {})
    group: Json = item.get("reporting_category") or next(iter(item.get("categories", [])), {})
    return {
        "sku": own.get("sku"),
        "name": item.get("name"),
        "category": objects.get(group.get("id", ""), {}).get("category_data", {}).get("name"),
        "price": str(_money(own["price_money"])) if "price_money" in own else None,
        "on sale": not (variation.get("is_deleted") or item.get("is_archived")),
    }


def _is_taken(tender: Json) -> bool:
    """Each kind of tender keeps its status in details of its own, and cash has none."""
    details = (facts for name, facts in tender.items() if name.endswith("_details"))
    return not any(facts.get("status") in ("AUTHORIZED", "VOIDED", "FAILED") for facts in details)


def _customer(order: Json) -> str | None:
    return next(filter(None, (one.get("customer_id") for one in [order, *order.get("tenders", [])])), None)


def _money(money: Json | None) -> Decimal:
    if not money:
        return Decimal(0)
    return Decimal(money.get("amount", 0)).scaleb(0 if money.get("currency") in _WHOLE_CURRENCIES else -2)
