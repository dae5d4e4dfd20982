"""The stand-ins' traffic, against the vendors' own descriptions of their APIs."""

import gzip
import json
import os
from pathlib import Path

import graphql
import pydantic
import pytest
from standins.shop import PRODUCTS, Line

from regulars.ingest.connectors import shopify, square
from regulars.pipeline.pulling import pull
from regulars.store.folder import Folder


def traffic(vendor, home):
    vendor.shop.orders[3].lines += [Line(PRODUCTS[0], 1, 0)] * 12
    vendor.shop.go_to(20)
    vendor.page = 45
    for _ in range(2):  # the second resumes, so it has a filter
        with pull(Folder(home), vendor.shop.now.date()) as pulled:
            assert pulled.faults == {}
    return vendor.log


@pytest.mark.parametrize("vendor", ["shopify"], indirect=True)
def test_shopify_s_schema_accepts_every_query_and_gives_the_same_replies(vendor, home, need):
    reason = "needs dist/data of the npm package @shopify/dev-mcp, named in REGULARS_TEST_SHOPIFY_SCHEMAS"
    file = Path(need(os.environ.get("REGULARS_TEST_SHOPIFY_SCHEMAS"), reason), f"admin_{shopify.VERSION}.json.gz")
    described = json.loads(gzip.decompress(file.read_bytes()))
    schema, asked = graphql.build_client_schema(described.get("data", described), assume_valid=True), set()
    for request, reply in (pair for pair in traffic(vendor, home) if "query" in pair[0].body):
        query = graphql.parse(request.body["query"])
        assert graphql.validate(schema, query, [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]) == []
        result = graphql.execute_sync(schema, query, vendor.root(), variable_values=request.body["variables"])
        assert (result.errors, result.data) == (None, reply.body["data"])
        asked.add(request.body["query"])
    assert asked == {shopify.SHOP, shopify.ORDERS, shopify.LINES, shopify.CUSTOMERS, shopify.VARIANTS}


def unknown_fields(value):
    """The SDK's models keep the fields that they do not know."""
    if isinstance(value, pydantic.BaseModel):
        return [*value.model_extra, *(name for field in vars(value).values() for name in unknown_fields(field))]
    return [name for one in value for name in unknown_fields(one)] if isinstance(value, list) else []


@pytest.mark.parametrize("vendor", ["square"], indirect=True)
def test_square_s_models_accept_every_request_and_reply(vendor, home):
    from square import Square
    from square.types.batch_get_orders_response import BatchGetOrdersResponse
    from square.types.list_customers_response import ListCustomersResponse
    from square.types.list_locations_response import ListLocationsResponse
    from square.types.search_catalog_objects_response import SearchCatalogObjectsResponse
    from square.types.search_orders_query import SearchOrdersQuery
    from square.types.search_orders_response import SearchOrdersResponse

    sdk = Square(token="unused", base_url=vendor.url)
    calls = {
        "/v2/locations": (sdk.locations.list, ListLocationsResponse),
        "/v2/orders/search": (sdk.orders.search, SearchOrdersResponse),
        "/v2/orders/batch-retrieve": (sdk.orders.batch_get, BatchGetOrdersResponse),
        "/v2/catalog/search": (sdk.catalog.search, SearchCatalogObjectsResponse),
        "/v2/customers": (sdk.customers.list, ListCustomersResponse),
    }
    log = list(traffic(vendor, home))
    assert {request.path for request, _ in log} == calls.keys()
    vendor.secrets = {square.TOKEN: "unused"}
    for request, reply in log:
        call, model = calls[request.path]
        assert unknown_fields(model.model_validate(reply.body)) == []
        if "query" in request.body:
            assert unknown_fields(SearchOrdersQuery.model_validate(request.body["query"])) == []
        call(**request.body, **request.query)
        theirs = vendor.log[-1][0]
        assert (*theirs[:3], theirs.body) == (*request[:3], request.body)
        assert theirs.headers["Square-Version"] == request.headers["Square-Version"]
