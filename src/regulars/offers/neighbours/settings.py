"""The `[offers.neighbours]` table of `regulars.toml`."""

from typing import Literal

from pydantic import Field

from regulars.core.settings import Settings


class NeighbourSettings(Settings):
    """How `item-knn` and `user-knn` compare products and customers."""

    similarity: Literal["cosine", "pearson", "adjusted-cosine", "jaccard"] = "cosine"
    """Jaccard looks only at whether a product was bought or rated."""
    data: Literal["binary", "count", "rating"] = "binary"
    """What is known of a customer and a product: bought or not, in how many orders, or the latest rating."""
    k: int | None = Field(default=None, ge=1, le=2000)
    """The number of neighbours. Chosen by holdout when not given."""
    most_orders: int = Field(default=5, ge=1)
    """With counts, one account's orders of a product count up to this number, which caps a flood."""
    shrink: float = Field(default=25, ge=0)
    """A correlation over n shared ratings is scaled by n / (n + shrink). The thesis has 0."""
    most_customers: int = Field(default=20_000, ge=2)
    """`user-knn` looks for neighbours among a sample of at most this many customers."""
