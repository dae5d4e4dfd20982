"""Makes `format_1.tar.xz`: folders of format 1, written from simulated data by the release of commit e06f041.

Run it with the Python of an environment in which that release is installed. The archive holds:

| Path | Content |
|---|---|
| `shop/` | Built from `earlier.csv`, then from `orders.csv`, each with `items.csv` and `people.csv` |
| `orders.csv` | The shop's latest export. It has every row of `earlier.csv`, and the erased customer's orders |
| `later.csv` | The next 30 days, which the shop has not seen. They cover the open campaign's window |
| `people.csv` | Addresses and consent. Some refuse here although the export says yes |
| `mailing/`, `repeat/` | Folders of `uplift fit` on `mailing.csv`, and of `repeat` on `orders.csv` |
| `answers.json` | What the release answered, and who refused or was erased |

The shop has a measured campaign `autumn` with its uplift model, an open one `winter`, their lists, service events, a
live test and saved `[input]` answers. Its reports lack Plotly's script, to keep the archive small.
"""

import contextlib
import io
import json
import shutil
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from packing import pack
from regulars.service.messages import Ask, Event

import regulars
from regulars.cli import main
from regulars.service import create_app
from regulars.simulate.chain import pizza_chain

FIRST_BUILD, SECOND_BUILD = date(2024, 9, 26), date(2024, 11, 25)
TABLES = "--items items.csv --customers people.csv"
LIVE_TEST = """
[serve]
timezone = "UTC"

[serve.test]
name = "upsell"
control = "old"
arms.old = { model = "popular" }
arms.new = { model = "blend" }
"""
random = np.random.default_rng(0)


def run(command):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main(command.split()) == 0
    return out.getvalue()


def export(orders, name):
    """As a till might: the day first, a header that needs `--map`, and consent at the checkout."""
    columns = ["order", "time", pl.col("customer").alias("Club card"), "item", "name", "quantity", "amount", "consent"]
    orders.sort("time", "order").select(columns).write_csv(name, datetime_format="%d/%m/%Y %H:%M", float_precision=2)


def answering_the_mail(orders, listed):
    """Half of those listed order their first basket again within the campaign's window."""
    buyers = listed.filter(random.random(len(listed)) < 0.5)
    baskets = orders.filter(pl.col("customer").is_in(buyers.implode()), pl.col("quantity") > 0)
    baskets = baskets.filter(pl.col("order") == pl.col("order").first().over("customer"))
    number = pl.col("customer").rank("dense")
    noon = datetime.combine(FIRST_BUILD, datetime.min.time()) + timedelta(hours=36)
    order = (900_000 + number).cast(orders["order"].dtype)
    return baskets.with_columns(order=order, time=(noon + pl.duration(days=number % 20)).cast(orders["time"].dtype))


def use_the_service(customers):
    with Path("shop/regulars.toml").open("a", encoding="utf-8") as settings:
        settings.write(LIVE_TEST)
    service = create_app("shop")
    people = [{"customer": one} for one in customers] + [{"visitor": f"v{n}"} for n in range(60)]
    replies = [service.desk.recommend(Ask(**who, channel="web", cart=["PIZ-01"], n=2)) for who in people]
    service.keeper.write_impressions()
    for n, (who, reply) in enumerate(zip(people, replies, strict=True)):
        item, about = reply.items[0].item, who | {"reply": reply.id}
        lines = [{"item": "PIZ-01", "amount": round(random.gamma(8, 2.5), 2)}, {"item": item}][: 1 + n % 2]
        rated = Event(id=f"r{n}", type="rated", item=item, good=bool(n % 3), **about)
        service.desk.record([rated, Event(id=f"b{n}", type="bought", items=lines, **about)][: 1 + bool(n % 5)])
    service.keeper.stop()


def make():
    chain = pizza_chain(customers=500, days=360)
    ids = chain.people["customer"]
    in_export, in_table, in_file = (ids[start::40].to_list() for start in (3, 13, 23))
    consent = pl.when(pl.col("customer").is_in(in_export)).then(pl.lit("no"))
    orders = chain.orders.with_columns(consent=consent.when(pl.col("customer").is_not_null()).then(pl.lit("yes")))
    people = chain.people.with_columns(consent=~pl.col("customer").is_in(in_export + in_table))
    people.write_csv("people.csv")
    chain.items.write_csv("items.csv")
    Path("refused.csv").write_text("\n".join(["customer", *in_file, ""]))
    day = pl.col("time").dt.date()

    export(orders.filter(day <= FIRST_BUILD), "earlier.csv")
    first = ["build", "earlier.csv", "--out", "shop", *TABLES.split(), "--date-order", "dmy"]
    assert main([*first, "--map", "customer=Club card"]) == 0
    run("campaign plan shop --name autumn --holdout 0.4 --cost 0.3")
    orders = pl.concat([orders, answering_the_mail(orders, pl.read_csv("shop/lists/autumn.csv")["customer"])])
    export(orders.filter(day <= SECOND_BUILD), "orders.csv")
    export(orders.filter(day > SECOND_BUILD), "later.csv")
    run("campaign measure shop orders.csv --name autumn")
    run(f"build orders.csv --out shop {TABLES}")
    run("campaign plan shop --name winter --stage active --refused refused.csv --format klaviyo")

    regular = regulars.load("shop").customers["customer"].head(40).to_list()
    erased = next(one for one in regular[5:] if one not in in_export + in_table + in_file)
    use_the_service(regular)
    run(f"erase shop --customer {erased}")

    age, mailed = random.integers(18, 80, 1500), random.random(1500) < 0.5
    bought = random.random(1500) < 0.1 + 0.4 * (mailed & (age < 40))
    pl.DataFrame({"age": age, "mailed": mailed.astype(int), "bought": bought.astype(int)}).write_csv("mailing.csv")
    run("uplift fit mailing.csv --out mailing --arm mailed --control 0 --outcome bought")
    assert main(["repeat", "orders.csv", "--out", "repeat", "--model", "naive", "--map", "customer=Club card"]) == 0

    shop, copy = regulars.load("shop"), shutil.copytree("shop", "copy")
    requests = [{"customer": one} for one in [*regular[:5], erased]]
    requests += [{"cart": ["PIZ-01"]}, {"customer": regular[0], "cart": ["PIZ-02"], "repeats": "never"}]
    requests += [{"customer": regular[1], "model": name} for name in ("item-knn", "user-knn", "segment-top")]
    answers = {
        "erased": erased,
        "refused": {"in the export": in_export, "only in people.csv": in_table, "only in refused.csv": in_file},
        "offers": [{"request": ask, "reply": shop.recommend(**ask).model_dump(mode="json")} for ask in requests],
        "segments": shop.segments.to_dicts(),
        "shown": str(shop),
        "campaigns": json.loads(run("campaign list shop --json")),
        "live": [
            {"totals": test.totals.to_dicts(), "comparison": test.comparison.table().to_dicts(), "lead": test.lead()}
            for test in regulars.live_tests("shop")
        ],
        "opinions": regulars.opinions("shop").by_model.to_dicts(),
        "winter measured on later.csv": json.loads(run(f"campaign measure {copy} later.csv --name winter --json")),
        "uplift of mailing.csv": regulars.score_uplift("mailing", "mailing.csv")["uplift"].head(50).to_list(),
    }
    shutil.rmtree(copy)
    Path("answers.json").write_text(json.dumps(answers, indent=1), encoding="utf-8")


if __name__ == "__main__":
    pack(make, "format_1.tar.xz")
