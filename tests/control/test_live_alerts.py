from tests.support.scoped import scoped


def test_someone_who_only_submits_hears_just_of_the_halts_that_could_stop_them(shop):
    app = shop.start()
    for name in ("ana", "bot"):
        app.client("root").halt("A drill.", agent=name, force=True)

    def halted(name, scope):
        return [halt.agent for halt in scoped(app, name, scope).alerts().halts]

    assert halted("ana", "submit") == ["ana"]
    assert halted("bo", "approve") == ["ana", "bot"]


def test_the_stages_that_no_worker_serves_are_named(shop):
    alerts = shop.start(workers=False).client().alerts()
    assert alerts.unstaffed == ("propose", "resolve", "execute")
