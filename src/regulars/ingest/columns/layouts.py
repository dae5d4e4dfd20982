"""What is known about one program's export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from regulars.core.text import plain
from regulars.history.records import GENERIC_LAYOUT


@dataclass(frozen=True)
class Layout:
    """One program's export. Columns vary by year, so any of `roles` may be absent.

    In `signs` and `roles`, `a|b` means a, or else b, and `*/a` means any path that ends in a.
    """

    name: str
    signs: tuple[str, ...]
    roles: Mapping[str, str]
    guests: tuple[str, ...] = ()
    """Customer ids that mean a guest."""
    statuses: Mapping[str, str] = field(default_factory=dict)
    """For `sold`, `cancelled` or `refunded`, a pattern of its own statuses that mean it, as words in lower case."""
    less_refunds: str | None = None
    """The header of a quantity from which refunded units have already been taken."""
    date_order: str | None = None
    """Used only where the file itself does not say."""
    year: int | None = None
    actions: Mapping[str, str] = field(default_factory=dict)
    """For an action, a pattern of its own types that mean it, in lower case and without spaces."""
    statement: bool = False
    """Whether it also lists what the shop itself bought, with the opposite sign."""
    carried: Mapping[str, str | None] = field(default_factory=dict)
    """Roles whose cell is written once for all the rows below, with the column for which that holds if not for any."""
    void_names: str | None = None
    """A pattern of the names of lines that were never sold, if they have no money."""
    summaries: bool = False
    """Whether an order of several products starts with a row that sums them up and names none."""
    without_status: str | None = None
    """What its program exports under the same headers, but with every status blank. Those are no sales."""
    accounts: str | None = None
    """The header of ids that tell namesakes apart, where customers go by name because its other exports have no ids."""
    amount_as_billed: bool = False
    """Whether its amount may hold tax, shipping or a tip, which only columns that the shop adds can show."""


GENERIC = Layout(GENERIC_LAYOUT, (), {})


def headed(columns: Sequence[str], names: str) -> list[str]:
    """The columns that have one of a layout's names for a role, best first."""
    by_header = _by_header(tuple(columns))
    return [column for name in names.split("|") for column in by_header.get(_header(name), [])]


@lru_cache(maxsize=4096)
def _header(name: str) -> str:
    return "*" * name.startswith("*/") + plain(name)


@lru_cache(maxsize=8)
def _by_header(columns: tuple[str, ...]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for column in columns:
        steps = column.split("/")
        for header in (plain(column), *("*" + plain("".join(steps[n:])) for n in range(len(steps)))):
            found.setdefault(header, []).append(column)
    return found
