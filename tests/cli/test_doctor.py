"""`sayso doctor`, and the grants that `sayso migrate` gives."""

import uuid

import pytest

from tests.support.servers import Redis

CONFIG = '[tables.customer]\noperations = ["find", "create"]\nhide = ["password"]\n'


def findings(sayso, *, status, **settings):
    """By check, those that are not ok."""
    found = {}
    for finding in sayso.json("doctor", status=status, **settings):
        if finding["status"] != "ok":
            found.setdefault(finding["check"], []).append(finding["message"])
    return found


@pytest.mark.parametrize("backend", ["embedded"])
def test_doctor_names_every_problem_at_once_with_its_remedy(sayso, shop, redis_server, closed_port):
    provider = f'[provider]\nkind = "http"\nbase_url = "http://127.0.0.1:{closed_port}"\n'
    (sayso.folder / "sayso.toml").write_text(CONFIG + provider)
    evicting = Redis("--maxmemory-policy", "allkeys-lru")
    try:
        found = findings(sayso, status=1, database_url=shop.database_url, redis_url=evicting.url)
    finally:
        evicting.close()
    remedies = {
        "migrations": "sayso migrate",
        "secrets": 'Add "tax_id" to the table\'s `hide`',
        "eviction": "noeviction",
        "workers": "sayso worker",
        "provider": "[provider]",
    }
    assert found.keys() == remedies.keys()
    for check, remedy in remedies.items():
        assert remedy in found[check][0]


@pytest.mark.parametrize("backend", ["fleet"])
def test_the_grants_that_migrate_and_doctor_give_are_enough(sayso, shop):
    role = f"App_{uuid.uuid4().hex}"
    (sayso.folder / "sayso.toml").write_text(CONFIG)
    sayso.settings["database_url"] = shop.database_url
    as_role = shop.database_url.replace("//postgres@", f"//{role}@")

    assert "CREATE ROLE" in sayso.run("migrate", "--role", role, status=2).stderr
    assert f'TO "{role}"' in sayso.run("migrate", "--sql", "--role", role).stdout
    shop.sql(f'CREATE ROLE "{role}" LOGIN')
    assert "owner" in sayso.run("migrate", status=2, database_url=as_role).stderr
    assert shop.sql("SELECT 1 FROM pg_namespace WHERE nspname = 'sayso'") == []

    sayso.run("migrate", "--role", role)
    lacking = findings(sayso, status=1, database_url=as_role)["grants"]
    statements = sorted(message.partition(": ")[2] for message in lacking)
    assert statements == [
        f'GRANT INSERT, SELECT ON customer TO "{role}";',
        f'GRANT USAGE ON SEQUENCE customer_id_seq TO "{role}";',
    ]
    for statement in statements:
        shop.sql(statement)
    assert findings(sayso, status=0, database_url=as_role).keys() == {"secrets"}
