"""TLS, credentials and silence. The local OpenSearch has no TLS, so a proxy stands before it."""

import asyncio
import ssl
import subprocess
from base64 import b64encode
from datetime import timedelta

import pytest
from pydantic import ValidationError
from structlog.testing import CapturingLogger

from fanline.base.errors import CommandFailed, SearchUnavailable
from fanline.search.indexing import SEARCH
from fanline.settings import Settings
from fanline.stores.opensearch import SearchClient
from fanline.usecases.consumers import Dispatcher
from tests.search.searching import index, make_due


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Self-signed, with its key in the same file: for the server, the client and the authority."""
    file = tmp_path_factory.mktemp("tls") / "loopback.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "-"]
    names = ["-subj", "/CN=loopback", "-addext", "subjectAltName=IP:127.0.0.1"]
    made = subprocess.run([*request, *names], capture_output=True, check=True)
    file.write_bytes(made.stdout)
    return file


async def ask(**settings):
    client = SearchClient(Settings(**settings))
    try:
        return await client.request("GET", "/")
    finally:
        await client.close()


async def test_tls_is_verified_and_credentials_are_sent(certificate, opensearch):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate)
    context.verify_mode = ssl.CERT_REQUIRED

    async def proxy(reader, writer):
        is_known = b64encode(b"fanline:p@ss/word") in await reader.readuntil(b"\r\n\r\n")
        status, body = (200, (await opensearch.get("/")).content) if is_known else (401, b"no")
        writer.write(b"HTTP/1.1 %d X\r\ncontent-length: %d\r\n\r\n%s" % (status, len(body), body))
        writer.close()
        await writer.wait_closed()

    async with await asyncio.start_server(proxy, "127.0.0.1", 0, ssl=context) as server:
        url = f"https://fanline:p%40ss%2Fword@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        right = {
            "opensearch_url": url,
            "opensearch_ca_file": certificate,
            "opensearch_client_certificate_file": certificate,
            "opensearch_timeout_seconds": 30,
        }
        assert (await ask(**right))["version"]["distribution"] == "opensearch"
        for wrong, cause in (
            ({"opensearch_ca_file": None}, "CERTIFICATE_VERIFY_FAILED"),
            ({"opensearch_url": url.replace("word", "")}, "401"),
        ):
            with pytest.raises(SearchUnavailable) as outage:
                await ask(**right | wrong)
            assert cause in outage.value.cause
            assert "127.0.0.1" not in str(outage.value)


async def test_a_silent_server_is_given_up_on():
    async def listen(reader, writer):
        await reader.read()
        writer.close()

    async with await asyncio.start_server(listen, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        with pytest.raises(SearchUnavailable) as outage:
            await ask(opensearch_url=url, opensearch_timeout_seconds=0.1)
    assert "TIMEOUT" in outage.value.cause


@pytest.mark.parametrize("url", ["search:9200", "ftp://search", "https://me:p/w@search", "http://"])
def test_a_malformed_url_is_refused_at_start(url):
    with pytest.raises(ValidationError, match="expected https://"):
        Settings(opensearch_url=url)


def test_a_file_that_is_no_certificate_is_named():
    with pytest.raises(CommandFailed, match="FANLINE_OPENSEARCH_CA_FILE"):
        SearchClient(Settings(opensearch_url="https://127.0.0.1", opensearch_ca_file=__file__))


async def test_the_replicas_are_a_setting(start_search, opensearch):
    site = await start_search(search_replicas=2)
    await index(site)
    answer = await opensearch.get(f"/{site.world.services.search.alias}/_settings")
    (made,) = (each["settings"]["index"] for each in answer.json().values())
    assert (made["number_of_replicas"], made.get("auto_expand_replicas")) == ("2", None)


async def test_the_reason_for_refusing_an_index_is_logged_once(start_search, monkeypatch):
    await index(site := await start_search())
    refused = await start_search(search_shards=5000)
    [old] = await site.add_old_posts(await site.person("ann"), age=timedelta(days=90))
    await site.service.delete(old)
    await site.settle()
    dispatcher = Dispatcher(refused.world.services, SEARCH)
    monkeypatch.setattr("fanline.usecases.consumers.log", log := CapturingLogger())
    assert await dispatcher.run_new()
    await make_due(site)
    assert await dispatcher.run_due()
    [line] = log.calls
    assert "number_of_shards] must be <= 1024" in line.kwargs["cause"]


async def test_a_refusal_keeps_its_reason_unless_that_could_quote_a_search(start_search):
    with pytest.raises(SearchUnavailable) as outage:
        await index(await start_search(search_shards=5000))
    assert "number_of_shards] must be <= 1024" in repr(outage.value)
    assert "shards" not in str(outage.value)

    site = await start_search()
    await index(site)
    client = site.world.services.search
    with pytest.raises(SearchUnavailable) as outage:
        await client.request("POST", f"/{client.alias}/_search", {"query": {"secret": {}}})
    assert outage.value.cause == "400 parsing_exception"
