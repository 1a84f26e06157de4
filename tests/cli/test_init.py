import tomllib
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from sayso import from_toml
from sayso.cli.setup.first_config import FirstConfig, config_text
from sayso_changes.exposure.assessment import Assessment
from sayso_changes.exposure.judge import Concern
from sayso_changes.exposure.survey import Surveyed

HASH = "$2b$12$R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW"


def test_init_writes_a_read_only_config_without_secrets_and_keeps_an_old_one(sayso, shop):
    shop.sql('CREATE TABLE "Gift ""Cards""" (id INTEGER PRIMARY KEY, "Card Number" TEXT)')
    shop.sql("CREATE TABLE alembic_version (version_num TEXT)")
    shop.sql("CREATE TABLE authtoken_token (key TEXT PRIMARY KEY, user_id INTEGER)")
    shop.sql("CREATE TABLE staff (id INTEGER PRIMARY KEY, tenant_id INTEGER, legacy TEXT)")
    shop.sql("INSERT INTO staff VALUES (1, 1, :hash)", hash=HASH)
    shop.app().migrate()
    file = sayso.folder / "sayso.toml"
    file.write_text("# mine")
    sayso.settings["database_url"] = shop.database_url

    assert "--force" in sayso.run("init", status=2).stderr
    assert file.read_text() == "# mine"
    said = sayso.run("init", "--force").stdout
    assert "To allow writes" in said
    assert "authtoken_token: it holds credentials" in said
    assert "staff.legacy: its values look like password hashes" in said
    assert HASH[7:20] not in said + file.read_text()
    assert '\n# tenant_column = "tenant_id"\n' in file.read_text()

    tables = tomllib.loads(file.read_text())["tables"]
    assert {name: table["columns"] for name, table in tables.items()} == {
        'Gift "Cards"': ["id"],
        "customer": ["id", "name", "email"],
        "ledger": ["id", "note"],
        "orders": ["id", "customer_id", "total", "refunded"],
        "staff": ["id", "tenant_id"],
    }
    with from_toml(file, database_url=shop.database_url).start(workers=False) as app:
        assert len(app.runtime.catalog.actions) == 5
        assert app.default_confirm.expires == 86400


def test_init_makes_no_database_out_of_a_mistyped_path(sayso):
    said = sayso.run("init", status=2, database_url="sqlite:///typo.db").stderr
    assert "There is no database typo.db" in said
    assert list(sayso.folder.iterdir()) == []


@given(table=st.text(min_size=1), columns=st.lists(st.text(), unique=True), other=st.text())
def test_any_name_survives_the_file(table, columns, other):
    relation, secret = SimpleNamespace(view=True), f"{other} password"
    shape = SimpleNamespace(id=table, relation=relation, visible=[*columns, secret])
    surveyed = Surveyed(shape, Assessment(None, {secret: Concern("why")}, False), other)
    written = config_text(FirstConfig([surveyed], {other: "why"}), writable=False)
    assert tomllib.loads(written)["tables"] == {table: {"operations": ["find"], "columns": columns}}


def test_the_commented_examples_work_once_uncommented(tmp_path):
    lines = config_text(FirstConfig(), writable=False).splitlines()
    examples = [line[2:] for line in lines if line[2:3] == "[" or line.split()[2:3] == ["="]]
    (tmp_path / "sayso.toml").write_text("\n".join(["[tables.customer]", *examples]))
    assert from_toml(tmp_path / "sayso.toml").contributions.policies[0].quorum == 2
