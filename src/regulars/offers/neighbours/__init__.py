"""Nearest-neighbour filtering, after Johansson and Savinainen (2015), and the sparse kernel under it."""

from regulars.offers.neighbours.top import Top, top_product

__all__ = ["Top", "top_product"]
