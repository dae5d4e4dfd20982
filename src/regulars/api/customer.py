"""Who one customer is."""

from typing import Any

from regulars.api.sales import SalesAnswer
from regulars.core.blocks import Block
from regulars.core.errors import InputError
from regulars.core.money import in_currency
from regulars.pipeline.customer import CustomerProfile, profile_of
from regulars.report.document import render
from regulars.report.pages.customer import customer_page
from regulars.report.pages.sales_words import shown
from regulars.requests.options import verb
from regulars.requests.sales import CustomerRequest
from regulars.store.files import write_text
from regulars.store.folder import Folder


class CustomerAnswer(SalesAnswer, CustomerProfile):
    """One customer's orders, favourites, scores, consent and mailings."""

    def blocks(self) -> list[Block]:
        return shown(customer_page(self))

    def as_json(self) -> dict[str, Any]:
        """The fields, with each of the `scores` among them."""
        fields = super().as_json()
        return fields.pop("scores") | fields


@verb(CustomerRequest, "shop", "customer")
def customer(request: CustomerRequest) -> CustomerAnswer:
    """Look up one customer by their id, email address or phone number."""
    folder, out = Folder(request.shop), request.out
    if out and (out.suffix.lower() not in (".html", ".htm") or out.resolve().is_relative_to(folder.path.resolve())):
        raise InputError(
            f"--out is {out}. Name an .html file outside the shop folder, whose own pages name nobody.", setting="out"
        )
    found = CustomerAnswer.of(*profile_of(folder, request.customer))
    if out:
        with in_currency(found.currency):
            write_text(out, render(found.customer, f"As of {found.as_of}", [customer_page(found)]))
    return found
