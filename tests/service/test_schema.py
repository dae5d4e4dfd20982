import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from serving import client_of, on_a_thread


def test_generated_requests_never_get_a_server_error(shop, ledger_url, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with on_a_thread(shop) as url:
        operations = [found.ok() for found in schemathesis.openapi.from_url(f"{url}/openapi.json").get_all_operations()]
        assert len(operations) == 12
        statuses = set()
        for operation in operations:
            if ledger_url and operation.method.upper() != "POST":
                continue  # these never reach the database
            statuses.clear()

            @settings(max_examples=40, phases=[Phase.generate], database=None)
            @given(operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE))
            def check(case):
                statuses.add(case.call_and_validate(checks=[not_a_server_error]).status_code)

            check()
            assert statuses & {200, 404}, operation.label
        assert (
            schemathesis.openapi.from_url(f"{url}/openapi.json")["/health"]["GET"].Case().call().json()["status"]
            == "ok"
        )


def test_every_field_and_parameter_is_described(shop):
    document = client_of(shop).get("/openapi.json").json()
    schemas, calls = (
        document["components"]["schemas"],
        [call for path in document["paths"].values() for call in path.values()],
    )
    fields = {f"{name}.{field}": about for name, one in schemas.items() for field, about in one["properties"].items()}
    fields |= {f"{call['summary']}: {one['name']}": one for call in calls for one in call.get("parameters", ())}
    assert len(fields) > 80
    assert [name for name, about in fields.items() if not about.get("description")] == []
