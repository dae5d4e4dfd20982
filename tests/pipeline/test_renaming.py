"""Renaming segments without a build, against a build with the same names."""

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
    return {path.relative_to(build).as_posix(): read.get(path.suffix, type(path).read_bytes)(path) for path in files}


def test_a_renamed_shop_is_what_a_build_with_those_names_gives(tmp_path):
    orders, shop = pizza_chain(customers=300, days=200).orders.sort("time"), tmp_path / "shop"
    for some in orders.head(len(orders) // 2), orders:
        before = regulars.build(some, shop, segments=3, title="Luigi")
    (one, first), (other, second), _ = before.segments["segment", "segment_name"].rows()
    names, again = {str(one): second, str(other): "=Families"}, shutil.copytree(shop, tmp_path / "again" / "shop")

    with pytest.raises(InputError, match="Two segments"):
        rename_segments(Folder(shop), {str(one): second}, write_report)
    assert Folder(shop).current() == before.build
    rename_segments(Folder(shop), names, write_report)
    built = regulars.build(out=again, segments=3, title="Luigi", name_segment=names)

    ours, theirs = contents(Folder(shop).current(lines=True)), contents(built.build)
    assert ours.keys() == theirs.keys() and "=Families" in ours["findings/segments/0.parquet"]
    settings = "findings/segments/record.json"  # which notes the settings that were fitted with
    assert {name for name in ours if ours[name] != theirs[name]} <= {settings}
    assert first not in (shop / "report.html").read_text(encoding="utf-8")
    assert (shop / "regulars.toml").read_text() == (again / "regulars.toml").read_text()
    assert pl.read_csv(shop / "customers.csv").equals(pl.read_csv(again / "customers.csv"))
