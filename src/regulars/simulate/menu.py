"""The simulated chain's menu, and who likes what on it."""

import numpy as np
import polars as pl

TASTES = {"meat": 0.24, "family": 0.2, "veggie": 0.18, "spicy": 0.15, "gourmet": 0.13, "seafood": 0.1}
"""Each planted taste, with its share of customers."""
CATEGORIES = ["pizza", "snack", "drink", "dessert"]
LIKING = 30
"""How many times likelier a customer is to pick a product of their own taste."""

_MENU = {  # name, price, the taste that likes it (none for a product that all like), season (1 summer, -1 winter)
    "pizza": [
        ("Pepperoni", 11.9, None, 0),
        ("Margherita", 9.9, None, 0),
        ("Meat Feast", 14.9, "meat", 0),
        ("BBQ Chicken", 13.9, "meat", 0),
        ("Bacon Cheeseburger", 14.5, "meat", 0),
        ("Italian Sausage", 13.5, "meat", 0),
        ("Double Cheese", 10.9, "family", 0),
        ("Hawaiian", 12.5, "family", 0),
        ("Ham and Mushroom", 12.5, "family", 0),
        ("Kids' Pizza", 6.9, "family", 0),
        ("Garden Veggie", 12.5, "veggie", 0),
        ("Spinach and Feta", 12.9, "veggie", 0),
        ("Vegan Pesto", 13.5, "veggie", 0),
        ("Roast Pumpkin", 12.9, "veggie", -1),
        ("Diavola", 13.5, "spicy", 0),
        ("Mexican Hot", 13.9, "spicy", 0),
        ("Buffalo Chicken", 13.9, "spicy", 0),
        ("Nduja and Honey", 14.9, "spicy", 0),
        ("Truffle Mushroom", 17.5, "gourmet", 0),
        ("Parma Ham and Rocket", 16.9, "gourmet", 0),
        ("Burrata", 16.5, "gourmet", 1),
        ("Pear and Gorgonzola", 15.9, "gourmet", -1),
        ("Garlic Prawn", 16.5, "seafood", 0),
        ("Tuna and Onion", 13.5, "seafood", 0),
        ("Smoked Salmon", 16.9, "seafood", 0),
        ("Frutti di Mare", 17.5, "seafood", 0),
    ],
    "snack": [
        ("Garlic Bread", 4.5, None, 0),
        ("Potato Wedges", 4.2, None, 0),
        ("BBQ Wings", 6.9, "meat", 0),
        ("Meatballs", 6.5, "meat", -1),
        ("Chicken Nuggets", 5.5, "family", 0),
        ("Mozzarella Sticks", 5.5, "family", 0),
        ("Greek Salad", 6.5, "veggie", 1),
        ("Falafel Bites", 5.5, "veggie", 0),
        ("Jalapeño Poppers", 5.5, "spicy", 0),
        ("Hot Wings", 6.9, "spicy", 0),
        ("Bruschetta", 5.9, "gourmet", 0),
        ("Arancini", 6.9, "gourmet", 0),
        ("Calamari", 7.5, "seafood", 0),
        ("Caesar Salad", 6.9, "seafood", 1),
    ],
    "drink": [
        ("Cola", 2.5, None, 0),
        ("Still Water", 1.8, None, 0),
        ("Iced Tea", 2.8, None, 1),
        ("Hot Chocolate", 3.2, None, -1),
        ("Root Beer", 2.8, "meat", 0),
        ("Apple Juice", 2.4, "family", 0),
        ("Kombucha", 3.9, "veggie", 0),
        ("Ginger Beer", 3.2, "spicy", 0),
        ("Blood Orange Soda", 3.5, "gourmet", 0),
        ("Lemonade", 2.9, "seafood", 1),
    ],
    "dessert": [
        ("Chocolate Brownie", 4.2, None, 0),
        ("Vanilla Ice Cream", 3.9, None, 1),
        ("Apple Pie", 4.5, "meat", -1),
        ("Cookies", 3.2, "family", 0),
        ("Fruit Salad", 3.9, "veggie", 1),
        ("Churros", 4.5, "spicy", 0),
        ("Tiramisu", 5.5, "gourmet", 0),
        ("Lemon Sorbet", 4.2, "seafood", 1),
    ],
}
_COST_SHARE = {"pizza": 0.32, "snack": 0.36, "drink": 0.22, "dessert": 0.3}
PAIRINGS = {
    "Pepperoni": "Cola",
    "Margherita": "Garlic Bread",
    "Kids' Pizza": "Apple Juice",
    "BBQ Chicken": "Potato Wedges",
    "Diavola": "Vanilla Ice Cream",
    "Truffle Mushroom": "Tiramisu",
}
"""A pizza, and what often goes with it whoever orders."""


def menu() -> pl.DataFrame:
    """A row per product: `item`, `name`, `category`, `price`, `cost`, and the planted `taste` and `season`."""
    return pl.DataFrame(
        {
            "item": f"{category[:3].upper()}-{number:02}",
            "name": name,
            "category": category,
            "price": price,
            "cost": round(price * _COST_SHARE[category], 2),
            "taste": taste,
            "season": season,
        }
        for category, products in _MENU.items()
        for number, (name, price, taste, season) in enumerate(products, 1)
    )


def appeal(products: pl.DataFrame) -> np.ndarray:
    """Tastes × months × products: how much each product is wanted, against the others of its category."""
    liked = np.array([products["taste"].eq_missing(taste).to_numpy() for taste in TASTES])
    base = np.where(products["taste"].is_null().to_numpy(), LIKING / 2, np.where(liked, LIKING, 1))
    summer = -np.cos(2 * np.pi * np.arange(12) / 12)
    return base[:, None, :] * (1 + 0.8 * np.outer(summer, products["season"].to_numpy()))
