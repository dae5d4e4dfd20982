"""A month of orders whose goods are known, under any columns of money."""

LINES = "Item,Quantity,Price"


def orders(head, cells, month=3):
    """24 orders whose goods are worth 100 to 123, and 2,676 in all."""
    rows = (f"{month}{n:02},2025-{month:02}-{n + 1:02},c{n % 9},{cells(100 + n)}\n" for n in range(24))
    return f"Order,Date,Customer,{head}\n" + "".join(rows)
