import pytest

import regulars
from regulars.offers.loading import open_recommender
from regulars.offers.settings import OfferSettings
from regulars.simulate.chain import pizza_chain


@pytest.fixture(scope="session")
def chain():
    return pizza_chain(600, days=365)


@pytest.fixture(scope="session")
def pizzeria(chain):
    return regulars.build(chain.orders, only="segments,offers", items=chain.items)


@pytest.fixture
def under(pizzeria):
    """The pizzeria's recommender under some settings."""
    return lambda **settings: open_recommender(pizzeria.part("offers"), OfferSettings.checked(settings))
