"""A request is the one source of a verb's keywords, flags, help and errors."""

import inspect
import json
import pkgutil
import re
import subprocess
import sys
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

import polars as pl
import pytest

import regulars
from regulars.cli.commands import COMMANDS
from regulars.requests.options import options

READING = "--map --date-order --rate --encoding --decimal --unreadable --year --timezone --action"
READING += " --status --ignore --amounts --total-row --stray-dates --huge-amounts --busy-accounts"
# Each command's Python twin, the twin's positional arguments, and the flags that the manual promises.
TWINS = {
    "demo": ("demo", "out", "--out"),
    "inspect": ("inspect", "source", f"--items --customers --as-of --excluded {READING}"),
    "build": (
        "build",
        "source out",
        f"--out --only --segments --horizon --as-of --items --customers --set --title --xlsx --spark {READING}"
        " --replace --source --overlap",
    ),
    "imports": ("imports", "shop", "--undo --closed --source"),
    "week": (
        "week",
        "shop",
        "--start --dry-run --sent --not-sent --format --country-code --consent --refused --assume-consent "
        "--new-products --consented-only --map --encoding",
    ),
    "changes": ("changes", "shop month", "--month --start --end"),
    "worth": ("worth", "shop by", "--by --days --ad-spend --margin --acquisition-cost"),
    "places": ("places", "shop by", "--by"),
    "forecasts": ("forecasts", "shop", ""),
    "products": ("products", "shop", ""),
    "hours": ("hours", "shop", ""),
    "customer": ("customer", "shop customer", "--out"),
    "recommend": (
        "Shop.recommend",
        "self customer cart",
        "--customer --cart -n --n --model --repeats --exclude --store --category --per-category --rank-by "
        "--discreet --requests",
    ),
    "due": ("due", "shop", "--within --top --least-chance --item --out"),
    "repeat": (
        "predict_repeat",
        "source out",
        f"--out --target --recent --horizon --labels --pairs --model --as-of --items --customers --spark {READING}"
        " --shop",
    ),
    "uplift fit": (
        "fit_uplift",
        "source out",
        "--arm --control --outcome --out --model --ignore --keep --cost --margin --order-value --discount "
        "--encoding --decimal --date-order",
    ),
    "uplift score": ("score_uplift", "fitted source out", "--out --encoding --decimal --date-order"),
    "compare": (
        "compare",
        "source",
        "--arm --control --metric --split --adjust --by --person --lower-is-better --blanks --confidence "
        "--not-randomised --always-valid --planned --encoding --decimal",
    ),
    "power": (
        "power",
        "source",
        "--metric --adjust --rate --mean --sd --effect --lift --people --holdout --arms --metrics --power "
        "--confidence --encoding --decimal",
    ),
    "campaign plan": (
        "plan_campaign",
        "shop name",
        "--name --push --holdout --days --format --country-code --out --dry-run --map --encoding --segment --stage "
        "--value-class --returner --where --top --by --like --uplift --budget --consent --refused --assume-consent "
        "--consented-only --start --cost --margin --discount --programme",
    ),
    "campaign measure": (
        "measure_campaign",
        "shop source name",
        f"--name --as-of --start --cost --margin --discount --programme {READING}",
    ),
    "campaign mark": ("mark_campaign", "shop name", "--name --sent --not-sent"),
    "campaign list": ("list_campaigns", "shop", ""),
    "campaign close": ("close_campaign", "shop name", "--name"),
    "scores": (
        "scores",
        "shop",
        "--format --country-code --out --new-products --consent --refused --assume-consent --consented-only --map "
        "--encoding",
    ),
    "run": ("run", "shop", "--dry-run"),
    "open": ("open_app", "shop", "--port --no-browser"),
    "serve": ("serve", "shop", "--port --host --workers"),
    "backup": ("backup", "shop file", ""),
    "restore": ("restore", "file shop", "--replace --local-ledger"),
    "accept-ledger": ("accept_ledger", "shop", ""),
    "erase": ("erase", "shop customer", "--customer --force"),
    "write-customers": ("write_customers", "shop url", "--table --replace"),
}
VERBS = [name for name, command in COMMANDS.items() if command.request]
# What is typed, and the value that it stands for, where a field's type alone does not suggest one.
SAMPLES = {
    "map": (["customer=E=mail"], {"customer": "E=mail"}),
    "rate": (["SEK=0.09", "EUR=1"], {"SEK": 0.09, "EUR": 1}),
    "actions": (["2=purchase"], {"2": "purchase"}),
    "statuses": (["Layaway=sale"], {"Layaway": "sale"}),
    "settings": (["value.classes=3", "value.method=paper"], {"value": {"classes": 3, "method": "paper"}}),
    "name_segment": (["3=Soup = life"], {"3": "Soup = life"}),
    "split": (["a=50%"], {"a": 0.5}),
    "only": (["value, offers"], ["value", "offers"]),
    "returner": (["likely"], ["likely"]),
    "timezone": (["Asia/Tokyo"], "Asia/Tokyo"),
    "currency": (["EUR"], "EUR"),
    "year": (["2024"], 2024),
    "country_code": (["44"], "44"),
    "month": (["2025-03"], "2025-03"),
    "end": (["2025-03-04"], date(2025, 3, 4)),
    "as_of": (["2025-03-04"], date(2025, 3, 4)),
    "sent": (["2025-03-04"], date(2025, 3, 4)),
    "start": (["2025-03-04"], date(2025, 3, 4)),
}
NEEDS = {
    **{("campaign plan", f"{keyword}_within"): {keyword} for keyword in ("bought", "not_bought")},
    ("changes", "end"): {"start"},
    **{("campaign mark", keyword): {"sent"} for keyword in ("shop", "name")},
    ("compare", "planned"): {"always_valid"},
    **{("power", keyword): {"source", "metric"} for keyword in ("source", "metric", "adjust")},
}


def request_of(name):
    return pkgutil.resolve_name(f"regulars.requests.{COMMANDS[name].request}")


def twin_of(name):
    return pkgutil.resolve_name(f"regulars:{TWINS[name][0]}")


def sample(option):
    hint = option.field.annotation
    kinds = [get_args(kind)[0] if get_origin(kind) is Annotated else kind for kind in (hint, *get_args(hint))]
    if option.keyword in SAMPLES and hint != float | None:  # power's rate is not a currency's
        return SAMPLES[option.keyword]
    if choices := [get_args(kind) for kind in kinds if get_origin(kind) is Literal]:
        return [choices[0][-1]], choices[0][-1]
    if option.repeats:
        return ["007", "b"], get_origin(hint)(["007", "b"])
    if option.flag.names.endswith("..."):
        return ["a.csv", "b.csv"], ["a.csv", "b.csv"]
    plain = {bool: ([], True), int: (["7"], 7), float: (["0.6"], 0.6), Path: (["a b"], Path("a b"))}
    return next((pair for kind, pair in plain.items() if kind in kinds), (["007"], "007"))


def typed(option, words):
    flag = (option.flag.names or f"--{option.keyword.replace('_', '-')}").split()[-1]
    return ([part for word in words for part in (flag, word)] or [flag]) if flag.startswith("-") else words


@pytest.mark.parametrize("name", VERBS)
def test_each_flag_and_keyword_reaches_the_verb_and_nothing_else_does(name, cli, monkeypatch):
    seen, twin, fields = [], twin_of(name), options(request_of(name))
    monkeypatch.setattr(twin, "run", lambda *arguments: seen.append(arguments[-1]))
    if COMMANDS[name].run.startswith("cli."):
        monkeypatch.setattr(f"regulars.{COMMANDS[name].run.replace(':', '.')}", seen.append)
    keywords = inspect.signature(twin).parameters
    for option in fields:
        wanted = {option.keyword, *NEEDS.get((name, option.keyword), ())}
        given = [one for one in fields if one.keyword in wanted or one.field.is_required() or one.flag.required]
        values = {one.keyword: sample(one)[1] for one in given}
        if not option.flag.hidden:
            done = cli(*name.split(), *(word for one in given for word in typed(one, sample(one)[0])))
            assert (done.code, done.err) == (0, "")
            assert given_in(seen.pop()) == values
        values = {keyword: value for keyword, value in values.items() if keyword in keywords}
        twin(*[None] * ("self" in keywords), **values)
        assert given_in(seen.pop()) == values


def given_in(request):
    fields = type(request).model_fields
    return {fields[name].validation_alias or name: getattr(request, name) for name in request.model_fields_set}


@pytest.mark.parametrize("name", VERBS)
def test_help_has_the_manuals_flags_and_python_has_their_keywords(name, cli):
    flags = set(re.findall(r"(?<= )--?[a-z][a-z-]*", cli(*name.split(), "--help").out))
    assert flags >= set(TWINS[name][2].split())
    assert ("--json" in flags) == (name not in ("serve", "open"))

    twin = twin_of(name)
    parameters = inspect.signature(twin).parameters
    assert [key for key, one in parameters.items() if one.kind is one.POSITIONAL_OR_KEYWORD] == TWINS[name][1].split()
    renamed = {"action": "actions", "status": "statuses", "category": "categories", "set": "settings", "requests": "n"}
    renamed["source"] = "source_name"
    plain = (flag.lstrip("-").replace("-", "_") for flag in TWINS[name][2].split())
    assert {renamed.get(keyword, keyword) for keyword in plain} <= parameters.keys()
    assert set(re.findall(r"(?m)^ +(\w+): \S", twin.__doc__)) == parameters.keys() - {"self"}


@pytest.mark.parametrize("name", VERBS)
def test_a_request_has_a_schema_that_a_form_can_be_made_from(name):
    fields = json.loads(json.dumps(request_of(name).model_json_schema()))["properties"]
    assert fields.keys() == {option.keyword for option in options(request_of(name))}
    assert [keyword for keyword, field in fields.items() if not field.get("description")] == []


def test_help_and_completion_load_no_heavy_library():
    commands = [[*name.split(), "--help"] for name in COMMANDS] + [["completion", "bash"]]
    code = f"import sys; from regulars.cli import main; assert not any(map(main, {commands})); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code]).splitlines()[-1].decode().split()
    assert "pydantic" in loaded
    assert not {"polars", "numpy", "numba", "scipy", "sqlalchemy", "fastapi"} & set(loaded)


def test_a_bad_value_is_named_as_it_was_given(cli):
    assert "--country-code = '0'" in cli("campaign", "plan", "shop", "--name", "x", "--country-code", "0").err
    assert "--action.2 = 'buy'" in cli("inspect", "orders.csv", "--action", "2=buy").err
    assert "--map got 'Email'. Write it as ROLE=COLUMN." in cli("inspect", "orders.csv", "--map", "Email").err
    with pytest.raises(regulars.InputError, match="country_code = '0'") as caught:
        regulars.plan_campaign("shop", "x", country_code="0")
    assert caught.value.setting == "country_code"


def test_a_mistyped_keyword_is_named_and_no_password_is_shown():
    with pytest.raises(regulars.InputError) as caught:
        regulars.write_customers("shop", ulr="postgresql://ann:secret@host/shop")
    assert "url is required; ulr is not known (did you mean url?)" in str(caught.value)
    assert "secret" not in str(caught.value)


def test_arguments_are_counted_as_python_counts_them():
    with pytest.raises(TypeError, match="too many positional"):
        regulars.inspect("orders.csv", "items.csv")
    with pytest.raises(TypeError, match="multiple values"):
        regulars.inspect("orders.csv", source="items.csv")


def test_one_value_stands_for_a_list_a_number_for_text_and_none_for_nothing(monkeypatch):
    monkeypatch.setattr(regulars.plan_campaign, "run", given_in)
    given = regulars.plan_campaign("shop", " x ", segment=3, stage=pl.Series(["new"]), top=None, uplift=Path("model"))
    assert given == {"shop": Path("shop"), "name": "x", "segment": ["3"], "stage": ["new"], "uplift": "model"}


TABLE = pl.DataFrame({"arm": ["a", "b"] * 5, "spend": [1.0, None, *range(8)], "visits": range(10)}, strict=False)


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ({"arm": "group"}, "arm"),
        ({"control": "c"}, "control"),
        ({"metric": "cost"}, "metric"),
        ({"metric": []}, "metric"),
        ({"metric": "spend"}, "blanks"),
        ({"lower_is_better": "spend"}, "lower_is_better"),
        ({"split": {"c": 0.5}}, "split"),
        ({"planned": 100}, "planned"),
    ],
)
def test_an_error_carries_its_setting(changes, setting):
    with pytest.raises(regulars.InputError) as caught:
        regulars.compare(TABLE, **{"arm": "arm", "control": "a", "metric": "visits"} | changes)
    assert caught.value.setting == setting


def test_an_error_that_does_not_name_its_setting_is_led_by_the_flag(cli):
    assert cli("power", "--rate", "0.5", "--effect", "0").err.startswith("Error: --effect: No test can detect")
