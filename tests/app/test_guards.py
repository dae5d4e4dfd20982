"""Who is let in, what is refused, and what the screens may say."""

import html
import re

import httpx2 as httpx
import polars as pl
import pytest
from app_words import TERMINAL

import regulars
import regulars.api.build
from regulars.store.folder import Folder


@pytest.fixture
def client(serve):
    def start(path):
        guard = serve(path)
        client = httpx.Client(base_url=guard.link().split("/?")[0], follow_redirects=True, trust_env=False, timeout=120)
        assert client.get(guard.link()).status_code == 200
        return client, guard

    return start


def test_only_this_browser_and_this_site_get_in(client, tmp_path):
    inside, guard = client(tmp_path / "new")
    assert inside.get("/add").status_code == 200
    foreign = {"Host": "shop.example", "Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"}
    for name, value in foreign.items():
        assert inside.get(guard.link(), headers={name: value}).status_code == 403
        assert inside.post("/demo", data={"once": "own.1"}, headers={name: value}).status_code == 403
    assert guard.app.state.desk.jobs.running is None

    ticket, statuses = guard.link(once=True), []
    for address in ("/add", "/static/app.js", "/?token=é", ticket, ticket):
        inside.cookies.clear()
        statuses.append(inside.get(address).status_code)
    assert statuses == [403, 403, 403, 200, 403]


def test_uploads_keep_to_their_limit_and_their_folder(client, tmp_path, monkeypatch):
    monkeypatch.setattr("regulars.app.uploads.MOST_BYTES", 100)
    inside, guard = client(tmp_path / "new")
    uploads = guard.app.state.desk.uploads
    for content in (b"x" * 101, iter([b"x" * 60] * 2)):  # the second does not say how long it is
        assert inside.put("/add/source?name=big.csv", content=content).status_code == 413
    for content in (b"one", b"one", b"two"):
        assert inside.put("/add/source?name=../a.csv", content=content).status_code == 200
    kept = [path for path in uploads.home.parent.rglob("*") if path.is_file() and path.stat().st_size]
    assert sorted(path.read_bytes() for path in kept) == [b"one", b"two"]
    assert {path.parent for path in kept} == {uploads.home / "source"}


def test_a_form_names_no_file_but_those_attached_to_it(client, shop, built):
    inside, _ = client(shop)
    for path in (built / "orders.csv", "../orders/source/orders.csv", "../" * 9 + str(built / "orders.csv")):
        page = inside.get("/pages/new-customers", params={"ad_spend": str(path), "margin": 40})
        assert "no longer kept" in page.text


def test_a_form_of_the_demo_cannot_change_the_shop(client, shop):
    inside, _ = client(shop)
    assert inside.post("/cart", data={"once": "demo.1", "do": "block", "item": "Cola"}).status_code == 400
    assert "Cola" not in (shop / "regulars.toml").read_text()


def test_a_build_that_is_cancelled_changes_nothing(client, shop, built, monkeypatch):
    (inside, guard), before = client(shop), Folder(shop).state()
    desk, analyse = guard.app.state.desk, regulars.api.build.analyse

    def cancelled_first(*arguments):
        inside.post(f"/jobs/{desk.jobs.running.id}/cancel", follow_redirects=False)
        analyse(*arguments)

    monkeypatch.setattr(regulars.api.build, "analyse", cancelled_first)
    inside.put("/add/source?name=december.csv", content=(built / "december.csv").read_bytes())
    job = inside.post("/add/build", data={"once": "own.1", "version": desk.uploads.version}, follow_redirects=False)
    assert desk.jobs.find(job.headers["location"].split("/")[-1]).ended.wait(120)
    assert "Cancelled" in inside.get(job.headers["location"]).text
    assert (Folder(shop).state(), Folder(shop).numbered("builds")) == (before, [before.build])
    assert desk.uploads.files()


@pytest.fixture
def till(built, tmp_path):
    orders = pl.read_csv(built / "december.csv", infer_schema=False).drop("customer")
    return regulars.build(orders, tmp_path / "till", only="segments").folder.path


@pytest.fixture
def old_shop(released):
    return released.shop


@pytest.mark.parametrize("kind", ["shop", "till", "old_shop"])
def test_every_link_works_and_no_screen_speaks_of_the_terminal(client, kind, request):
    inside, _ = client(request.getfixturevalue(kind))
    waiting, seen = ["/"], set()
    while waiting:
        kind = re.sub(r"=[^&]*", "", address := waiting.pop())
        if kind in seen or kind.startswith(("/static", "/report", "/data/files")):
            continue
        seen.add(kind)
        page = inside.get(address)
        assert page.status_code == 200 and 'role="alert"' not in page.text and "<i>" not in page.text, address
        text = html.unescape(re.sub(r"<[^>]*>", " ", page.text))
        assert not TERMINAL.findall(text), address
        waiting += map(html.unescape, re.findall(r'href="(/[^"#]*)', page.text))
    assert len(seen) > 5


def test_a_folder_of_other_files_is_refused(cli, tmp_path):
    (tmp_path / "notes.txt").touch()
    done = cli("open", tmp_path, "--no-browser")
    assert done.code == 2 and "notes.txt" in done.err and not done.out
