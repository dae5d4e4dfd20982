"""Each setting as a form's field, and what was typed into a form as a request's keywords."""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, NamedTuple, TypeVar

from regulars.core.errors import InputError
from regulars.core.settings import Settings

S = TypeVar("S", bound=Settings)
T = TypeVar("T")


Typed = Literal["text", "whole", "number", "percent", "date", "month", "products", "secret"]


class Field(NamedTuple):
    """How a setting is asked for. `several` are ticked, `products` have a box each, and a `secret` is never shown."""

    label: str
    kind: Typed | Literal["choice", "several", "tick", "file", "lines"] = "text"
    hint: str = ""
    choices: Mapping[str, str] = {}


ROLES = {"time": "Time", "customer": "Customer", "order": "Order", "item": "Product", "amount": "Line total"}
ROLES |= {"quantity": "Quantity", "price": "Unit price", "store": "Store", "channel": "Channel"}
ROLES |= {"items.item": "Catalogue's product", "customers.customer": "Customer list's id"}
_TOOLS = {"csv": "Any (CSV)", "klaviyo": "Klaviyo", "mailchimp": "Mailchimp", "braze": "Braze", "meta": "Meta"}
_CONSENT = {"": "Ask me", "consented_only": "Leave them out", "assume_consent": "I vouch that they agreed"}
_RANKS = {"": "No order", "spend": "Spend so far", "orders": "Orders", "predicted_spend": "Expected spend"}
_DATES = {"": "Work it out", "dmy": "The day", "mdy": "The month", "ymd": "The year"}
FIELDS = {
    "name": Field("Name"),
    "segment": Field("Segment", "several"),
    "stage": Field("Stage", "several"),
    "value_class": Field("Value class", "several"),
    "returner": Field("New buyers' second order", "several"),
    "store": Field("Store", "several"),
    "channel": Field("Channel", "several"),
    "country": Field("Country", "several"),
    "bought": Field("Has bought", "products", "A product or category"),
    "bought_within": Field("Bought in the last", "whole", "Days"),
    "not_bought": Field("Has not bought", "products", "A product or category"),
    "not_bought_within": Field("Not bought in the last", "whole", "Days"),
    "likely_to_buy": Field("Is likely to buy", "products", "A product or category"),
    "due": Field("Due to reorder within", "whole", "Days"),
    "where": Field("Own condition", hint="Such as: orders >= 2"),
    "top": Field("Keep only the top", "whole", "People"),
    "by": Field("Rank by", "choice", choices=_RANKS | {"value_at_risk": "Spend at risk"}),
    "holdout": Field("Held out, %", "percent", "They get nothing, which shows what the rest add"),
    "days": Field("Days", "whole"),
    "start": Field("Day of sending", "date", "By default, as soon as can be"),
    "cost": Field("Cost of one message", "number"),
    "margin": Field("Margin, %", "percent", "If your files have no costs"),
    "discount": Field("Discount, %", "percent"),
    "budget": Field("Budget", "number", "The most to spend on sending"),
    "cap_days": Field("Days between messages", "whole", "The least, to any one person"),
    "like": Field("Learn from", "choice", "An earlier campaign of this kind"),
    "consent": Field("If consent is not known", "choice", choices=_CONSENT),
    "consent_file": Field("Current consent", "file", "Ids or addresses, with a yes or no"),
    "refused": Field("People who unsubscribed", "file", "Ids or addresses. They are remembered"),
    "push": Field("Send the list to Klaviyo at the next run", "tick"),
    "format": Field("Mail tool", "choice", choices=_TOOLS),
    "country_code": Field("Calling code", hint="For Meta, such as 44"),
    "sent": Field("It went out on", "date"),
    "month": Field("Month", "month"),
    "end": Field("To", "date"),
    "acquisition_cost": Field("Cost of winning one", "number"),
    "ad_spend": Field("Advertising spend", "file", "A table of months or days and what was spent"),
    "file": Field("Backup file", "file"),
    "within": Field("Days ahead", "whole"),
    "customer": Field("Id, email address or phone number"),
    "cart": Field("In the cart", "products"),
    "item": Field("Product", "products"),
    "first": Field("First day", "date"),
    "last": Field("Last day", "date", "Empty if it closed for good"),
    "source_name": Field("Till or shop", hint="Only if you have several"),
    "title": Field("Your shop's name"),
    "year": Field("Year", "whole", "For dates that have none"),
    "currency": Field("Currency", hint="Such as EUR"),
    "timezone": Field("Time zone", hint="Such as Europe/Paris"),
    "encoding": Field("Text encoding", hint="If names are garbled, such as cp1250"),
    "date_order": Field("Dates begin with", "choice", choices=_DATES),
    "decimal": Field("Decimal mark", "choice", choices={"": "Work it out", "point": "A point", "comma": "A comma"}),
    "replace": Field("Start the history afresh from these files", "tick"),
    "REGULARS_SHOPIFY_CLIENT_ID": Field("Client id", "secret"),
    "REGULARS_SHOPIFY_CLIENT_SECRET": Field("Client secret", "secret"),
    "REGULARS_SHOPIFY_TOKEN": Field("An older app's token", "secret", "In place of the client id and secret"),
    "REGULARS_WOOCOMMERCE_KEY": Field("Consumer key", "secret"),
    "REGULARS_WOOCOMMERCE_SECRET": Field("Consumer secret", "secret"),
    "REGULARS_SQUARE_TOKEN": Field("Access token", "secret"),
    "REGULARS_DATABASE_URL": Field("Database address", "secret", "Such as postgresql://user:password@host/shop"),
    "REGULARS_KLAVIYO_KEY": Field("Private API key", "secret"),
    **{f"map.{role}": Field(f"{label} column") for role, label in ROLES.items()},
}


def label_of(name: str) -> str:
    """A setting's name as a form shows it."""
    return FIELDS[name].label if name in FIELDS else name.replace("_", " ").capitalize()


def as_typed(name: str, value: Any) -> str:
    """A setting's value as its field holds it."""
    if name in FIELDS and FIELDS[name].kind == "percent":
        return f"{(100 * Decimal(str(value))).normalize():f}"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


class Form:
    """What was typed, and the mistake in it if one has been found."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = (), error: InputError | None = None) -> None:
        typed = ((name, value.strip().replace("\r\n", "\n")) for name, value in pairs)
        self.values = [(name, value) for name, value in typed if value and name not in ("once", "token")]
        self.error, self.error_shown = error, False

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Form":
        """One that is filled in with some settings."""
        listed = {name: one if isinstance(one, list) else [one] for name, one in settings.items() if one is not None}
        return cls((name, as_typed(name, value)) for name, values in listed.items() for value in values)

    def all(self, name: str) -> list[str]:
        """Each value of a field."""
        return list(dict.fromkeys(value for other, value in self.values if other == name))

    def get(self, name: str) -> str:
        """A field's value; empty if it has none."""
        return next(iter(self.all(name)), "")

    def error_at(self, name: str) -> InputError | None:
        """The mistake, if it is that field's and has not been shown yet."""
        if self.error is None or self.error.setting != name or self.error_shown:
            return None
        self.error_shown = True
        return self.error

    def keywords(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of the named fields that are filled in. Only a field of the app's is passed on, and never a path."""
        found: dict[str, Any] = {}
        for name in (name for name in names if name in FIELDS and self.get(name)):
            kind, text = FIELDS[name].kind, self.get(name)
            if name == "consent":
                found |= {text: True} if text in _CONSENT else {}
            elif kind == "percent":
                found[name] = _share(name, text)
            elif kind != "file":
                found[name] = self.all(name) if kind in ("several", "products") else text
        return found

    def request(self, model: type[S], **given: Any) -> S:
        """A request of the fields that it has, and of what is `given`."""
        return checked(model, self.keywords(model.model_fields) | given)


def checked(model: type[S], values: Mapping[str, Any]) -> S:
    """Settings, or an error that names them by their labels."""
    try:
        return model.checked(values, "this", label_of)
    except InputError as error:
        if error.setting != "currency":
            raise
        raise InputError("Give the currency's three letters, such as EUR.", setting="currency") from None


def run(verb: Callable[..., T], request: Settings) -> T:
    """Call one of the API's verbs with a request that has been checked."""
    return vars(verb)["run"](request)


def _share(name: str, text: str) -> float:
    try:
        if 0 <= (number := Decimal(text)) <= 100:
            return float(number / 100)
    except InvalidOperation:
        pass
    raise InputError("Give a percentage from 0 to 100.", setting=name)
