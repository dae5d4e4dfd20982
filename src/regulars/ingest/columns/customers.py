"""Which column says who ordered."""

import polars as pl

from regulars.core.shell import mapped
from regulars.core.text import listed
from regulars.ingest.columns.clues import says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.patterns import ADDRESS, BUYER, ID, NOT_THE_BUYERS, OF_A_PART
from regulars.ingest.values.text import SHARED_ADDRESSES, tidy

_THE_CUSTOMERS = r"^((sell|sold|bill) to customer|customer vendor)\b"
_ABOUT_THEM = r"zip|post|type|group|segment|country|city|state|region|address|tax|vat|order|\bpo\b|note|status|class"
_KINDS_OF_PEOPLE = (
    r"(?i)^(?:yes|no|true|false|(?:non[- ]?)?member|normal|regular|new|returning|existing|repeat|guest|retail|wholesale"
    r"|consumer|corporate|business|private|individual|b2[bc]|vip|male|female|walk[- ]?in|online)(?: customer)?$"
)
_FIRM = r"(?i)\b(?:inc|ltd|llc|co|corp|company|gmbh|ag|plc|bv|ab|s\.?a|srl|pty|limited|sons|group|stores?|shop)\b"
_A_NAME = r"^\p{L}[\p{L}\p{M}.,'’&-]*(?: +[\p{L}\p{M}.,'’&-]+)+$|^(?:\p{Lu}?\p{Ll}{2,}|\p{Lu}{3,})$"
_MASKED = r"\*\*"


def known_by_name(draft: Draft) -> bool:
    """Whether customers are known by their names or phones, in which case and gaps do not matter as in an id."""
    customer = draft.column("customer")
    named = customer and not says(customer, ID) and draft.share(customer, _A_NAME) > 0.5
    return bool(named or draft.column("other_name") or (customer and customer == draft.column("phone")))


def warn_of_several_ids(draft: Draft) -> None:
    """Some checkouts make a new id for each visit, which hides those who come back."""
    customer, email = draft.guessed("customer"), draft.column("email")
    if not customer or not email or customer == email:
        return
    addresses = tidy(draft.texts(email), SHARED_ADDRESSES).str.to_lowercase()
    pairs = pl.DataFrame({"id": draft.texts(customer), "address": addresses}).drop_nulls().unique()
    several = pairs.filter(pl.col("id") != "0").filter(pl.col("address").is_duplicated()).n_unique("address")
    if several > 0.02 * pairs.n_unique("address"):
        draft.warnings.append(
            f"Some addresses in {email!r} have several ids in {customer!r}, and each id counts as a customer. "
            f"Add {mapped('customer', email)} to count each address once."
        )


def ask_about_namesakes(draft: Draft, accounts: str) -> None:
    """Ask whether to go by the ids in `accounts`, if some customers' names have several, or some ids several names."""
    if not (name := draft.guessed("customer")) or draft.earlier:
        return
    rows = pl.DataFrame({"name": draft.texts(name).str.to_lowercase(), "id": draft.texts(accounts)})
    doubts = {
        ("name", "id"): f"some names in {name!r} have several ids in {accounts!r}, so they may be different people.",
        ("id", "name"): f"some ids in {accounts!r} have several names in {name!r}, as when one buyer sends gifts.",
    }
    for (one, other), doubt in doubts.items():
        several = pl.col(one).is_not_null() & (pl.col(other).drop_nulls().n_unique().over(one) > 1)
        if not (shared := rows.select(several).to_series()).any():
            continue
        raise draft.question(
            doubt,
            f"Add {mapped('customer', accounts)} {mapped('other_name', name)} to go by the ids, or "
            f"{mapped('customer', name)} to go by names, as an export without the ids does.",
            {
                "each id is one customer": {"map": {"customer": accounts, "other_name": name}},
                "each name is one customer": {"map": {"customer": name}},
            },
            [draft.column("time"), name, accounts],
            shared,
        )


def _in_place_of_masked(draft: Draft, masked: str) -> str:
    """Several people may share what is left of a masked id. A username replaces it, and a name may."""
    names = [*draft.free(), *filter(None, [draft.column("buyer")])]
    names = [name for name in names if says(name, "name|usuario") and not says(name, f"{NOT_THE_BUYERS}|{OF_A_PART}")]
    names = [name for name in names if len(draft.first(name)) and not draft.share(name, _MASKED)]
    if username := next((name for name in names if says(name, r"user ?name|usuario")), None):
        return username
    rows = pl.DataFrame({name: draft.texts(name) for name in (masked, *names)}).drop_nulls(masked)
    finer = [name for name in names if rows.n_unique([masked, name]) > rows.n_unique(masked)]
    if finer and not draft.earlier:
        raise draft.which_column("customer", [*finer, masked], f"{masked!r} is masked, and several names share one.")
    return masked


def _ask_if_the_shops(draft: Draft, email: str) -> None:
    if len(cells := draft.first(email)) >= max(10, draft.filled) and cells.n_unique() == 1:
        raise draft.which_column("customer", [email], f"{email!r} is the same on every row, so it may be the shop's.")


def find_customer(draft: Draft) -> None:
    """Correct or find the customer's column, by its cells and by the words of other headers."""
    customer = draft.guessed("customer")
    if customer and draft.first(customer).n_unique() > 1 and draft.share(customer, _KINDS_OF_PEOPLE) == 1:
        draft.notes.append(f"{customer!r} holds kinds of customer, not ids.")
        draft.ignored = [*draft.ignored, draft.found.pop("customer")]
        customer = None
    if customer and draft.share(customer, _MASKED) > 0.5:
        customer = draft.found["customer"] = _in_place_of_masked(draft, customer)
    if customer and customer == draft.column("email") and not draft.earlier:
        _ask_if_the_shops(draft, customer)
    if customer and customer == draft.column("phone"):
        firms = [name for name in draft.free() if says(name, r"^(customer |account )?(company|firm|business)( name)?$")]
        named = [name for name in filter(None, [draft.column("buyer")]) if draft.share(name, _FIRM) > 0.1]
        if firms := [name for name in (*named, *firms) if len(draft.first(name)) >= len(draft.first(customer))]:
            draft.found["customer"] = firms[0]  # firms may share a switchboard, and one may have several
    free = [name for name in draft.free() if not says(name, NOT_THE_BUYERS) or says(name, _THE_CUSTOMERS)]
    if "email" not in draft.found:
        addresses = [name for name in free if says(name, r"mail|contact|\bfrom\b|user") or says(name, BUYER)]
        addresses = [name for name in addresses if draft.share(name, ADDRESS) > 0.8]
        draft.found |= dict(zip(["email"], (n for n in addresses if draft.first(n).n_unique() > 1), strict=False))
    if (email := draft.guessed("email")) and email != draft.column("customer"):
        others = (name for name in free if says(name, "mail") and draft.share(name, ADDRESS) > 0.8)
        fuller = (name for name in others if draft.first(name).n_unique() > 1)  # one on every row is the shop's
        draft.found["email"] = max([email, *fuller], key=lambda name: len(draft.first(name)))
    if (name := draft.guessed("customer")) and name == draft.column("buyer") and not draft.earlier:
        email = draft.column("email")
        if email and len(draft.first(email)) >= len(draft.first(name)):
            draft.found["customer"] = email  # people share names
    if "customer" in draft.found:
        return
    theirs = [name for name in free if says(name, BUYER) and not says(name, _ABOUT_THEM) and len(draft.first(name))]
    ids = [name for name in theirs if says(name, ID) and not says(name, r"\b(number|no|num) of\b")]
    if len(ids) > 1:
        raise draft.which_column("customer", ids, f"the columns {listed(ids)} could each be the customer.")
    names = [
        name
        for name in theirs
        if says(name, r"nam[ea]|\bnm$|^cust$|\bnom(e|bre)?\b") and not says(name, r"first|last|sur|given|family")
    ]
    choices = [*ids, draft.column("email"), *names]
    draft.found |= dict(zip(["customer"], filter(None, choices), strict=False))
