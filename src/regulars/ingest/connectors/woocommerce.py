"""WooCommerce, through its REST API v3."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from html import unescape
from itertools import count
from typing import Any
from zoneinfo import available_timezones

from regulars.ingest.connectors.client import ATTEMPTS, Answer, Client, RemoteError, detail
from regulars.ingest.connectors.settings import WooCommerceSettings
from regulars.ingest.connectors.stage import Fetched
from regulars.ingest.connectors.vendor import Account, Json, Vendor, moment, stamp

KEY, SECRET = "REGULARS_WOOCOMMERCE_KEY", "REGULARS_WOOCOMMERCE_SECRET"
PAGE, SECOND = 100, timedelta(seconds=1)
_MARKS_REFUNDS = [7, 7]
"""The first version in which a partial refund moves its order's time of change."""
_FIELDS = (
    "id,number,status,currency,date_created,date_modified_gmt,customer_id,billing,shipping_total,total_tax,total,"
    "line_items,fee_lines,refunds"
)


class WooCommerce(Vendor[WooCommerceSettings]):
    """Orders and products. WooCommerce itself keeps no consent."""

    label = "WooCommerce"
    columns = (
        *("Order Number", "Order Status", "Order Date", "Email (Billing)", "Customer User ID", "Phone (Billing)"),
        *("Full Name (Billing)", "Order Shipping Amount", "Order Total Tax Amount", "Order Total Amount"),
        *("Order Refund Amount", "Currency", "SKU", "Item Name", "Quantity", "Order Line (w/o tax)"),
        "Item Discount Amount",
    )

    def connect(self) -> Client:
        pair = b64encode(f"{self.secrets.need(KEY)}:{self.secrets.need(SECRET)}".encode()).decode()
        headers = {"Authorization": f"Basic {self.secrets.guard(pair)}", "Cache-Control": "no-cache"}
        return Client(self.label, f"{self.settings.url}/wp-json", self.secrets, headers)

    def account(self) -> Account:
        now, site = self._list("orders", per_page=1, _fields="id").time, Json()
        with suppress(RemoteError):  # some sites close their index, and the orders' times are local anyway
            site = self.client.call("GET", "/", params={"_fields": "name,timezone_string"}).body or {}
        zone = site["timezone_string"] if site.get("timezone_string", "") in available_timezones() else None
        account = Account(self.settings.url, unescape(site.get("name") or self.settings.url), now, zone)
        if (version := self._version()) >= _MARKS_REFUNDS:
            return account
        remedy = "Upgrade it" if version else "It did not give its version: let the key read /wc/v3/system_status"
        note = f"WooCommerce before 7.7 does not report every refund, so all orders are read each time. {remedy}."
        # Under another id, so that all are read once more after an upgrade.
        return account._replace(id=f"{account.id} whole", notes=[note], tells_changes=False)

    def streams(self) -> list[str]:
        return ["any", "trash"]

    def orders(self, stream: str, since: datetime | None) -> Iterator[list[Fetched]]:
        """Numbered pages shift as orders change, so each is the first page after the last change that was seen."""
        after, page = since and since - SECOND, 1
        while True:
            orders, answer = self._changed(stream, after, orderby="modified", page=page)
            yield orders
            if page >= _pages_in(answer, page):
                return
            if not orders:  # it leaves out what the key may not read
                page += 1
            elif orders[0].updated < (last := orders[-1].updated):
                after, page = last - SECOND, 1
            else:
                yield from self._of_second(stream, last)
                after, page = last, 1

    def products(self) -> Iterator[list[Json]]:
        for page in self._all("products", "id,name,sku,price,type,categories,images"):
            for product in page:
                category = unescape(product["categories"][0]["name"]) if product["categories"] else None
                shared = {"category": category, "image": product["images"][0]["src"] if product["images"] else None}
                if product["type"] != "variable":
                    yield [_product(product, product["name"]) | shared]
                    continue
                for variations in self._all(f"products/{product['id']:d}/variations", "id,sku,price,attributes"):
                    yield [_variation(one, product) | shared for one in variations]

    def _version(self) -> list[int]:
        """Empty if the site does not say."""
        with suppress(RemoteError, LookupError, TypeError):
            status = self.client.call("GET", "/wc/v3/system_status", params={"_fields": "environment"}).body
            return [int(number) for number in re.findall(r"\d+", status["environment"]["version"])]
        return []

    def _of_second(self, status: str, second: datetime) -> Iterator[list[Fetched]]:
        """More than a page of orders that changed at once, by id. They are read again if one leaves meanwhile."""
        for _ in range(ATTEMPTS):
            totals, before = set(), stamp(second + SECOND).removesuffix("Z")
            for page in count(1):
                orders, answer = self._changed(status, second - SECOND, orderby="id", page=page, modified_before=before)
                totals.add(answer.headers.get("x-wp-total"))
                yield orders
                if page >= _pages_in(answer, page):
                    break
            if len(totals) == 1:
                return
        raise RemoteError("WooCommerce's orders kept changing while they were read. Run this again.")

    def _changed(self, status: str, after: datetime | None, **params: Any) -> tuple[list[Fetched], Answer]:
        params |= {"modified_after": stamp(after).removesuffix("Z")} if after else {}
        answer = self._list("orders", status=status, order="asc", dates_are_gmt="true", dp=6, _fields=_FIELDS, **params)
        orders = [_order(order) for order in answer.body]
        if after and any(order.updated <= after for order in orders):
            raise RemoteError("WooCommerce ignored modified_after. Upgrade it, and exempt /wp-json from any cache.")
        return orders, answer

    def _all(self, what: str, fields: str) -> Iterator[list[Json]]:
        for page in count(1):
            answer = self._list(what, status="publish", orderby="id", order="asc", page=page, _fields=fields)
            yield answer.body
            if page >= _pages_in(answer, page):
                return

    def _list(self, what: str, **params: Any) -> Answer:
        answer = self.client.call("GET", f"/wc/v3/{what}", params={"per_page": PAGE, **params})
        if not isinstance(answer.body, list):
            raise RemoteError(self.client.says(f"answered with no list of {what} ({detail(answer.body)})."))
        return answer


def _pages_in(answer: Answer, page: int) -> int:
    """Where a proxy has dropped the count, a full page is taken to have another after it."""
    pages = answer.headers.get("x-wp-totalpages", "")
    return int(pages) if pages.isdecimal() else page + (len(answer.body) >= PAGE)


def _order(order: Json) -> Fetched:
    billing, fees = order["billing"], (_money(fee["total"]) for fee in order["fee_lines"])
    whole = {
        "Order Number": order["number"],
        "Order Status": order["status"],
        "Order Date": order["date_created"],
        "Email (Billing)": billing["email"],
        "Customer User ID": order["customer_id"],
        "Phone (Billing)": billing["phone"],
        "Full Name (Billing)": f"{billing['first_name']} {billing['last_name']}".strip(),
        "Order Shipping Amount": str(_money(order["shipping_total"]) + sum(fee for fee in fees if fee > 0)),
        "Order Total Tax Amount": order["total_tax"],
        "Order Total Amount": order["total"],
        "Order Refund Amount": str(sum(abs(_money(refund["total"])) for refund in order["refunds"])),
        "Currency": order["currency"],
    }
    rows = [
        whole
        | {
            "SKU": line["sku"],
            "Item Name": unescape(line["name"]),
            "Quantity": line["quantity"],
            "Order Line (w/o tax)": line["total"],
            "Item Discount Amount": str(max(_money(line["subtotal"]) - _money(line["total"]), Decimal(0))),
        }
        for line in order["line_items"]
        if order["status"] not in ("checkout-draft", "auto-draft")
    ]
    return Fetched(str(order["id"]), moment(order["date_modified_gmt"]), billing["email"] or None, rows)


def _product(product: Json, name: str) -> Json:
    return {"item": product["sku"] or unescape(name), "name": unescape(name), "price": str(product["price"] or "")}


def _variation(variation: Json, product: Json) -> Json:
    """One that has no SKU of its own is sold under its product's."""
    if variation["sku"] and variation["sku"] == product["sku"]:
        return _product(product, product["name"])
    options = ", ".join(attribute["option"] for attribute in variation["attributes"])
    return _product(variation, product["name"] + f" - {options}" * bool(options))


def _money(text: str | None) -> Decimal:
    return Decimal(text or 0)
