import codecs
import json
import socket

from tests.support.http import ask, batch, refused, wait
from tests.support.shop import call

JSON = {"Content-Type": "application/json"}
SECRET = "hunter2-hunter2"


def nested(levels):
    return f'{{"intent": "x", "context": {{"a": {"[" * (levels - 1)}{"]" * (levels - 1)}}}}}'


MALFORMED = {
    "empty": b"",
    "cut off": b'{"intent": "hunter2-hunter2',
    "not an object": b'["hunter2-hunter2"]',
    "null": b"null",
    "NUL": rb'{"intent": "a\u0000b"}',
    "NUL after a backslash": rb'{"intent": "a\\\u0000b"}',
    "raw NUL": b'{"intent": "a\0b"}',
    "NUL in a key": rb'{"intent": "a", "context": {"\u0000": 1}}',
    "high surrogate": rb'{"intent": "a", "context": "\ud83d"}',
    "low surrogate": rb'{"intent": "a", "context": "\uDE00\uD83D"}',
    "split pair": rb'{"intent": "a", "context": "\ud83d\\\ude00"}',
    "Latin-1": '{"intent": "café"}'.encode("latin-1"),
    "UTF-16": '{"intent": "a"}'.encode("utf-16"),
    "NaN": b'{"intent": "a", "context": {"n": NaN}}',
    "endless number": b'{"intent": "a", "context": {"n": ' + b"9" * 50_000 + b"}}",
    "endless exponent": b'{"intent": "a", "context": {"n": 1e' + b"9" * 50 + b"}}",
    "two values": b'{"intent": "a", "intent": "b"}',
    "wrong type": b'{"intent": {"password": "hunter2-hunter2"}}',
    "unknown field": b'{"intent": "a", "password": "hunter2-hunter2"}',
}


def test_a_malformed_body_is_refused_without_an_echo_and_stores_nothing(site):
    ana = site.user()
    for name, body in MALFORMED.items():
        for path in ("/v1/runs", "/v1/halt"):
            response = ana.post(path, content=body, headers=JSON)
            assert refused(response) == (400, "invalid_request"), name
            assert SECRET not in response.text
    assert ana.get("/v1/runs").json()["runs"] == []


def test_a_malformed_url_is_refused(site):
    ana = site.user()
    queries = "wait=-1 wait=nan wait=inf wait=soon requester=%00 requester=%0A until_ended=2"
    for query in queries.split():
        assert refused(ana.get(f"/v1/runs/abc?{query}")) == (400, "invalid_request"), query
    for query in f"state=lost limit=0 limit={10**30} after=%27 decidable=1&after=²_a".split():
        assert refused(ana.get(f"/v1/runs?{query}")) == (400, "invalid_request"), query
    assert refused(ana.get("/v1/plans/%00")) == (400, "invalid_request")
    for id in ("%ED%A0%80", "é", "a" * 5000, "%27--"):
        assert refused(ana.get(f"/v1/runs/{id}")) == (404, "not_found")
    assert refused(ana.delete("/v1/halt")) == (405, "invalid_request")


def test_json_is_read_as_people_send_it(site):
    ana, intent = site.user(), "find 😀 in C:\\u0000"
    body = json.dumps(batch(call("record"), intent=intent)).encode()
    for content, kind in [
        (codecs.BOM_UTF8 + body, JSON),
        (body, {}),
        (body, {"Content-Type": "Application/JSON; charset=UTF-8"}),
        (iter([body[:9], body[9:]]), JSON),
    ]:
        assert ana.post("/v1/runs", content=content, headers=kind).json()["intent"] == intent
    for kind in ("text/plain", "application/x-www-form-urlencoded"):
        assert refused(ana.post("/v1/runs", content=body, headers={"Content-Type": kind}))[0] == 415


def test_no_number_is_rounded_and_a_huge_one_ends_its_run_cleanly(site):
    ana = site.user()

    def refund(order, amount):
        arguments = f'{{"order": {order}, "amount": {amount}}}'
        body = f'{{"actions": [{{"name": "refund", "arguments": {arguments}}}]}}'
        return wait(ana, ana.post("/v1/runs", content=body, headers=JSON).json())

    exact = "1.00000000000000000001"
    assert refund(1, exact)["review"]["actions"][0]["arguments"]["amount"] == exact
    for order, amount in [(10**40, 1), (1, 10**40), (1, "1e999")]:
        assert refund(order, amount)["error"]["code"] not in ("internal", "worker_lost")
    grant = {"name": "bot", "scopes": ["read"], "expires": 10**400, "reason": "Reports."}
    assert refused(ana.post("/v1/delegations", json=grant)) == (400, "invalid_request")


def test_nesting_is_taken_up_to_its_limit(site):
    ana = site.user()
    assert ana.post("/v1/runs", content=nested(32), headers=JSON).status_code == 202
    for levels in (33, 500, 100_000):
        assert refused(ana.post("/v1/runs", content=nested(levels))) == (413, "too_large")
    assert refused(ana.post("/v1/halt", content=nested(500))) == (413, "too_large")


def test_a_large_body_is_refused_before_it_has_arrived(serve):
    site = serve(limits={"body_bytes": 1000, "attachment_bytes": 30_000})
    token = site.token()

    def status(path, framing, start):
        head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n{framing}"
        with socket.create_connection(("127.0.0.1", site.port), timeout=20) as connection:
            connection.sendall(f"{head}\r\n\r\n{start}".encode())
            return connection.recv(12)[9:]

    assert status("/v1/halt", "Content-Length: 1001", "") == b"413"
    assert status("/v1/runs", "Content-Length: 41001", "") == b"413"
    assert status("/v1/runs", "Content-Length: 40000", " " * 1001) == b"413"
    endless = "FFFFFF\r\n" + '{"attachments"' + " " * 41_000
    assert status("/v1/runs", "Transfer-Encoding: chunked", endless) == b"413"
    attached = [{"media_type": "image/png", "data": "A" * 40_000}]
    assert ask(site.http(token), call("record"), attachments=attached)["state"] == "parked"


def test_submits_over_the_rate_are_told_when_to_come_back(serve):
    site = serve(limits={"submits_per_second": 1})
    ana = site.user()
    answers = (ana.post("/v1/runs", json=batch(call("record"))) for _ in range(200))
    over = next(answer for answer in answers if answer.is_error)
    assert (refused(over), over.headers["retry-after"]) == ((429, "rate_limited"), "1")
    assert site.user("ben").post("/v1/runs", json=batch(call("record"))).status_code == 202


def test_every_answer_is_uncached_and_unframed_and_a_fault_shows_no_text(site, monkeypatch, caplog):
    def broken(*_):
        raise RuntimeError(f"password={SECRET}")

    monkeypatch.setattr(site.app.service, "inventory", broken)
    ana = site.user()
    for path in ("/", "/v1/me", "/v1/nothing", "/metrics", "/openapi.json", "/v1/inventory"):
        response = ana.get(path)
        assert response.headers["cache-control"] == "no-store"
        assert response.headers["x-content-type-options"] == "nosniff"
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert refused(response) == (500, "internal")
    assert SECRET not in response.text + str([vars(record) for record in caplog.records])
