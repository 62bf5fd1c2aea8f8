"""How the pages are served. These need no browser and no servers."""

import gzip

import httpx
import pytest
from starlette.applications import Starlette

from fanline.server import web
from fanline.settings import Settings


@pytest.fixture(autouse=True)
def bundle(tmp_path, monkeypatch):
    (tmp_path / "assets").mkdir()
    (tmp_path / "index.html").write_text("client")
    (tmp_path / "graphiql.html").write_text("graphiql")
    (tmp_path / "assets/app.js").write_text("script")
    (tmp_path / "assets/app.js.gz").write_bytes(gzip.compress(b"script"))
    (tmp_path / "sources.sha256").touch()
    monkeypatch.setattr(web, "BUNDLE", tmp_path)


async def get(path, headers=None, **settings):
    transport = httpx.ASGITransport(Starlette(routes=web.web_routes(Settings(**settings))))
    async with httpx.AsyncClient(transport=transport, base_url="http://fanline.test") as client:
        return await client.get(path, headers=headers)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/", 200),
        ("/@ann/followers", 200),
        ("/posts/p1", 200),
        ("/settings/muted", 200),
        ("/elsewhere", 404),
    ],
)
async def test_every_address_gets_the_client_with_an_honest_status(path, status):
    response = await get(path)
    assert (response.status_code, response.text) == (status, "client")
    assert "unsafe" not in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize("encoding", ["gzip", "identity"])
async def test_assets_are_compressed_for_those_who_ask(encoding):
    response = await get("/assets/app.js", {"Accept-Encoding": encoding})
    assert response.text == "script"
    assert response.headers.get("Content-Encoding", "identity") == encoding
    assert "javascript" in response.headers["Content-Type"]


@pytest.mark.parametrize("path", ["gone.js", "%2e%2e/index.html", "%00", "a" * 300])
async def test_a_missing_asset_is_a_plain_404(path):
    response = await get(f"/assets/{path}", {"Accept-Encoding": "identity"})
    assert (response.status_code, response.text) == (404, "Not Found")


async def test_the_client_and_graphiql_have_a_switch_each():
    assert (await get("/", web_client=False)).status_code == 404
    assert (await get("/assets/app.js", web_client=False)).status_code == 200
    assert web.graphiql_page(Settings(web_client=False)).status_code == 200

    assert (await get("/", graphiql=False)).status_code == 200
    assert web.graphiql_page(Settings(graphiql=False)) is None

    assert (await get("/assets/app.js", web_client=False, graphiql=False)).status_code == 404


async def test_demo_accounts_are_offered_only_when_set():
    assert (await get("/client-config.json", demo_password="secret")).json()["demoAccounts"] == []
    config = await get("/client-config.json", demo_accounts="ann", demo_password="open")
    assert config.json()["demoAccounts"] == [{"handle": "ann", "password": "open"}]


@pytest.mark.parametrize("folder", ["absent", "interrupted"])
async def test_an_install_without_the_pages_says_how_to_get_them(folder, tmp_path, monkeypatch):
    (tmp_path / "interrupted").mkdir()
    monkeypatch.setattr(web, "BUNDLE", tmp_path / folder)
    assert "frontend_demo/bundle.py" in (await get("/")).text
