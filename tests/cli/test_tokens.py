import re

import pytest

from sayso import SaysoError


@pytest.mark.parametrize("backend", ["embedded"])
def test_tokens_are_made_listed_and_revoked_with_only_the_database(sayso, shop, closed_port):
    app = shop.start(workers=False)
    (sayso.folder / "sayso.toml").write_text("not even TOML")
    sayso.settings.update(
        database_url=shop.database_url, redis_url=f"redis://127.0.0.1:{closed_port}"
    )
    options = "--tenant", "north", "--role", "finance", "--role", "it", "--agent", "--expires", "2h"
    printed = sayso.run(
        "token", "create", "ana", "--scopes", "Read, agents:submit", *options
    ).stdout
    made = app.service.authenticate(printed.removesuffix("\n")).result()
    assert (made.tenant, made.roles, made.is_agent) == ("north", ("finance", "it"), True)
    assert made.scopes == {"agents:read", "agents:submit"}
    other = app.create_token("ana", ["read"])

    listed = sayso.run("token", "list").stdout
    assert made.token_id in listed
    assert "expires in 120 min" in listed
    assert "--tenant" in sayso.run("token", "revoke", "ana", status=2).stderr

    sayso.run("token", "revoke", made.token_id)
    assert [token.revoked for token in app.runtime.store.tokens.all()] == [True, False]
    sayso.run("token", "revoke", "Ana", "--tenant", "default")
    with pytest.raises(SaysoError, match="revoked"):
        app.service.authenticate(other).result()


def test_an_app_in_code_names_the_database_and_cannot_print_beside_the_token(sayso):
    module = "import sayso\nprint('hello')\napp = sayso.App(database_url='sqlite:///own.db')\n"
    (sayso.folder / "mine.py").write_text(module + "app.migrate()")
    printed = sayso.run("token", "create", "ana", "--scopes", "read", app="mine:app").stdout
    assert re.fullmatch(r"sayso_\S+\n", printed)
