"""The stand-in's traffic, against Klaviyo's own Python package."""

import inspect
import re
import typing

import pydantic

from regulars.pipeline.pushing import check_klaviyo

CALLS = {
    "GET profiles": "Profiles.get_profiles",
    r"GET profiles/(\w+)": "Profiles.get_profile",
    r"PATCH profiles/(\w+)": "Profiles.update_profile",
    "GET lists": "Lists.get_lists",
    "POST lists": "Lists.create_list",
    r"GET lists/(\w+)/profiles": "Lists.get_profiles_for_list",
    r"POST lists/(\w+)/relationships/profiles": "Lists.add_profiles_to_list",
    r"DELETE lists/(\w+)/relationships/profiles": "Lists.remove_profiles_from_list",
    "POST profile-bulk-import-jobs": "Profiles.bulk_import_profiles",
    r"GET profile-bulk-import-jobs/(\w+)": "Profiles.get_bulk_import_profiles_job",
    r"GET profile-bulk-import-jobs/(\w+)/import-errors": "Profiles.get_errors_for_bulk_import_profiles_job",
}


def model_in(hint):
    kinds = hint, *typing.get_args(hint)
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, pydantic.BaseModel)), None)


def unknown_fields(sent, known):
    """The models drop the fields that they do not know."""
    if isinstance(sent, list):
        return [name for pair in zip(sent, known, strict=True) for name in unknown_fields(*pair)]
    fields = {name: value for name, value in sent.items() if value is not None} if isinstance(sent, dict) else {}
    return [one for name in fields for one in (unknown_fields(fields[name], known[name]) if name in known else [name])]


def test_klaviyo_s_package_makes_the_same_requests_and_its_models_take_every_reply(mailer):
    from klaviyo_api import KlaviyoAPI

    klaviyo = mailer.klaviyo
    klaviyo.rejected = {mailer.world.people[9].email}
    klaviyo.enrol("gone@example.com", regulars_stage="active")
    mailer.run()
    klaviyo.enrol(mailer.joins()[0][1], "UNSUBSCRIBED")
    mailer.run()
    check_klaviyo(mailer.path)

    sdk, used = KlaviyoAPI(klaviyo.key, test_host=klaviyo.url, max_retries=0), set()
    apis = {"Profiles": sdk.Profiles, "Lists": sdk.Lists}
    for request, reply in list(klaviyo.log):
        asked = f"{request.method} {request.path.removeprefix('/api/')}"
        ((found, name),) = [(found, name) for form, name in CALLS.items() if (found := re.fullmatch(form, asked))]
        used.add(name)
        api, verb = apis[name.split(".")[0]], name.split(".")[1]
        signature, arguments = inspect.signature(method := getattr(type(api), verb)), list(found.groups())
        if request.body:
            model = next(filter(None, (model_in(one.annotation) for one in signature.parameters.values())))
            arguments.append(model.model_validate(request.body))
        if model := model_in(signature.return_annotation):
            assert unknown_fields(reply.body, model.from_dict(reply.body).to_dict()) == []
        else:
            assert reply.status == 204

        keywords = {re.sub(r"\W", "_", key).rstrip("_"): value for key, value in request.query.items()}
        keywords |= {key: value.split(",") for key, value in keywords.items() if "fields" in key}
        keywords |= {key: int(value) for key, value in keywords.items() if key == "page_size"}
        klaviyo.meddle = lambda _, reply=reply: reply
        method(api, *arguments, **keywords)
        theirs = klaviyo.log[-1][0]
        assert (*theirs[:3], theirs.body) == (*request[:3], request.body)
        for header in ("revision", "Authorization"):
            assert theirs.headers[header] == request.headers[header]
    assert used == set(CALLS.values())
