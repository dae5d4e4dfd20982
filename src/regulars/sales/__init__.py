"""What the orders say of the shop as a whole: changes, newcomers' worth, places, the outlook, products and hours."""
