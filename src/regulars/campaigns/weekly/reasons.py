"""Why a person gets a message: the trait of theirs that adds most to its effect."""

import numpy as np

from regulars.campaigns.weekly.evidence import matrix
from regulars.campaigns.weekly.learner import Learner
from regulars.campaigns.weekly.profiles import BARGAIN, DORMANT, Profiles

TRIAL, PAYS = "Trying it out", "Expected to add the most profit"
LEAST = (
    0.04  # a trait is a reason if it adds this share to their orders or their profit, and more than its standard error
)
_WORDS = {
    "active": "Still an active customer",
    "gone": "Seems to have left",
    DORMANT: "Seems to have left",
    f"{DORMANT}&{BARGAIN}": "Seems to have left, and liked discounts",
    "once": "Has ordered only once",
    "overdue:0.25": "Has not ordered for a while",
    "overdue:0.5": "Has not ordered for a while",
    "overdue": "Away longer than is usual for them",
    "early": "Not yet due to order again",
    "recent": "Ordered in the last {} days",
    "away": "Away for {} days or more",
    "new": "First ordered in the last {} days",
    "established": "A customer for over six months",
    "frequent": "Orders often",
    "rare": "Orders seldom",
    "large": "Places large orders",
    "largest": "Places large orders",
    "small": "Places small orders",
    BARGAIN: "Often buys at a discount",
    "full price": "Usually pays the full price",
    "category": "Buys {}",
    "product": "Buys {}",
    "store": "Shops at {}",
    "channel": "Orders by {}",
}


def reason_words(terms: list[str]) -> list[str]:
    """The reason that each term stands for. One that is no trait of the person stands for `PAYS`."""
    split = [(term, *term.partition(":")[::2]) for term in terms]
    return [_WORDS.get(term, _WORDS.get(kind, PAYS)).format(value) for term, kind, value in split]


def leading_terms(learner: Learner, profiles: Profiles) -> np.ndarray:
    """People × arms: the place of the term that explains each choice, or 0."""
    terms, telling = matrix(profiles), np.array(reason_words(learner.terms)) != PAYS
    leading = np.zeros((len(terms), len(learner.messages) + 1), np.uint8)
    errors = np.sqrt((learner.orders.covariance + learner.values.covariance).diagonal(axis1=1, axis2=2))
    for arm, effect in enumerate(learner.orders.mean + learner.values.mean, 1):
        if len(columns := np.flatnonzero(telling & (effect > np.maximum(errors[arm - 1], LEAST)))):
            parts = terms[:, columns] * (terms[:, columns] >= 0.5) * effect[columns]
            leading[:, arm] = columns[parts.argmax(1)] * (parts.max(1) > 0)
    return leading
