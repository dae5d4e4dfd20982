"""Your data: the receipt."""

from regulars.core.blocks import Page
from regulars.orders import Receipt


def data_page(receipt: Receipt) -> Page:
    """What was read, and what it cannot support."""
    return Page(title="Your data", lead=f"{receipt.orders:,} orders were read.", blocks=receipt.blocks())
