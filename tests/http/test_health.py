from sayso import App
from sayso.server.routes import health
from sayso_core.errors import Unavailable
from tests.support.http import Site, ask, refused
from tests.support.shop import Gate, call, eventually


def test_probes_and_metrics_need_no_token_and_name_no_tenant(site):
    ask(site.user("ana", tenant="acme"), call("record"))
    anyone = site.http()
    assert anyone.get("/healthz").is_success
    eventually(lambda: anyone.get("/readyz").is_success)
    eventually(lambda: "sayso_submitted_total 1.0" in anyone.get("/metrics").text)
    assert "acme" not in anyone.get("/metrics").text


def test_readiness_follows_a_service_that_fails_hangs_and_comes_back(site, monkeypatch):
    anyone, gate, looks = site.http(), Gate(), []

    def down():
        raise Unavailable("Cannot reach redis://cache.internal.")

    monkeypatch.setattr(site.app.runtime.transport, "check_writable", down)
    response = anyone.get("/readyz")
    assert refused(response) == (503, "unavailable")
    assert "Redis" in response.text and "internal" not in response.text
    monkeypatch.setattr(health, "READY_WITHIN", 0.05)
    monkeypatch.setattr(
        site.app.runtime.transport, "check_writable", lambda: (looks.append(1), gate())
    )
    eventually(lambda: anyone.get("/readyz") and looks)
    for _ in range(3):
        assert "no answer" in anyone.get("/readyz").text
    assert anyone.get("/healthz").is_success and len(looks) == 1
    gate.opened.set()
    eventually(lambda: anyone.get("/readyz").is_success)


def test_an_app_that_cannot_start_is_alive_but_not_ready(tmp_path):
    app = App(database_url=f"sqlite:///{tmp_path / 'missing.db'}")
    app.expose("customer")
    site = Site(app)
    try:
        assert site.http().get("/healthz").is_success
        for path in ("/readyz", "/v1/me"):
            response = site.http().get(path)
            assert refused(response) == (503, "unavailable") and "missing" not in response.text
    finally:
        site.close()
