"""Renaming segments without a build, against a build with the same names."""

import json
import shutil

import polars as pl
import polars.selectors as cs
import pytest

import regulars
from regulars.api.report import write_report
from regulars.core.errors import InputError
from regulars.pipeline.renaming import rename_segments
from regulars.simulate.chain import pizza_chain
from regulars.store.folder import Folder


def contents(build):
    files = (path for path in build.rglob("*") if path.is_file() and path.name not in ("manifest.json", "report.html"))
    read = {".parquet": lambda path: str(pl.read_parquet(path).with_columns(cs.float().round(4)).rows())}
    read[".json"] = lambda path: json.loads(path.read_bytes(), parse_float=lambda text: round(float(text), 6))
    return {path.relative_to(build).as_posix(): read.get(path.suffix, type(path).read_bytes)(path) for path in files}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Two imports. One customer bought only what nobody else did, so nothing places them."""
    orders, shop = pizza_chain(customers=300, days=200).orders.sort("time"), tmp_path_factory.mktemp("names") / "shop"
    odd = orders.head(1).with_columns(customer=pl.lit("odd"), item=pl.lit("Unicorn"), order=pl.lit("odd"))
    orders = pl.concat([odd, orders], how="vertical_relaxed")
    for some in orders.head(len(orders) // 2), orders:
        regulars.build(some, shop, segments=3, title="Luigi")
    return shop


def test_a_renamed_shop_is_what_a_build_with_those_names_gives(built, tmp_path):
    before = regulars.load(shop := shutil.copytree(built, tmp_path / "shop"))
    (one, first), (other, second), _ = before.segments["segment", "segment_name"].rows()
    names, again = {str(one): second, str(other): "=Families"}, shutil.copytree(shop, tmp_path / "again" / "shop")

    with pytest.raises(InputError, match="Two segments"):
        rename_segments(Folder(shop), {str(one): second}, write_report)
    assert Folder(shop).current() == before.build
    rename_segments(Folder(shop), names, write_report)
    rebuilt = regulars.build(out=again, segments=3, title="Luigi", name_segment=names)

    ours, theirs = contents(Folder(shop).current(lines=True)), contents(rebuilt.build)
    assert ours.keys() == theirs.keys() and "=Families" in ours["findings/segments/0.parquet"]
    settings = "findings/segments/record.json"  # which notes the settings that were fitted with
    assert {name for name in ours if ours[name] != theirs[name]} <= {settings}
    assert first not in (shop / "report.html").read_text(encoding="utf-8")
    assert (shop / "regulars.toml").read_text() == (again / "regulars.toml").read_text()
    assert pl.read_csv(shop / "customers.csv").equals(pl.read_csv(again / "customers.csv"))


def test_no_old_name_is_left_on_a_page_in_a_message_or_by_an_undo(built, tmp_path):
    shop = shutil.copytree(built, tmp_path / "shop")
    old = dict(regulars.load(shop).segments.select(pl.col("segment").cast(str), "segment_name").rows())
    (number, name), report = min(old.items()), shop / "report.html"
    settings = '[week.messages.hello]\ncost = 0.01 # by email\nsegment = ["{}"]\n'
    (shop / "regulars.toml").write_text(settings.format(name.upper()))
    assert "nothing that places them" in report.read_text(encoding="utf-8")

    rename_segments(Folder(shop), {number: f"Group {number}" for number in old}, write_report)
    assert not any(name in report.read_text(encoding="utf-8") for name in old.values())
    assert settings.format(f"Group {number}") in (shop / "regulars.toml").read_text()

    regulars.imports(shop, undo=True)
    kept = regulars.load(shop).customers.filter(pl.col("segment").cast(str).is_in(list(old)))
    assert len(kept) and kept.select(pl.col("segment_name") == pl.format("Group {}", "segment")).to_series().all()
    assert "Group " in report.read_text(encoding="utf-8") and not regulars.imports(shop).can_undo
