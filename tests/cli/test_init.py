import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import from_toml
from sayso.cli.setup.first_config import config_text
from sayso.cli.setup.sensitive import looks_secret
from sayso_changes import Described
from sayso_core.actions.tables import ColumnInfo


def test_init_writes_a_read_only_config_that_hides_secrets_and_keeps_an_old_one(sayso, shop):
    shop.sql('CREATE TABLE "Gift ""Cards""" (id INTEGER PRIMARY KEY, "Card Number" TEXT)')
    shop.sql("CREATE TABLE alembic_version (version_num TEXT)")
    shop.app().migrate()
    file = sayso.folder / "sayso.toml"
    file.write_text("# mine")
    sayso.settings["database_url"] = shop.database_url

    assert "--force" in sayso.run("init", status=2).stderr
    assert file.read_text() == "# mine"
    assert "To allow writes" in sayso.run("init", "--force").stdout

    assert tomllib.loads(file.read_text())["tables"] == {
        'Gift "Cards"': {"operations": ["find"], "hide": ["Card Number"]},
        "customer": {"operations": ["find"], "hide": ["tax_id", "password"]},
        "ledger": {"operations": ["find"]},
        "orders": {"operations": ["find"]},
    }
    with from_toml(file, database_url=shop.database_url).start(workers=False) as app:
        assert len(app.runtime.catalog.actions) == 4


def test_init_makes_no_database_out_of_a_mistyped_path(sayso):
    said = sayso.run("init", status=2, database_url="sqlite:///typo.db").stderr
    assert "There is no database typo.db" in said
    assert list(sayso.folder.iterdir()) == []


@given(table=st.text(min_size=1), column=st.text())
def test_any_name_survives_the_file(table, column):
    secret = ColumnInfo(f"{column} password", "text")
    written = config_text([Described(table, False, ("id",), (secret,), ())], writable=False)
    assert tomllib.loads(written) == {
        "tables": {table: {"operations": ["find"], "hide": [secret.name]}}
    }


def test_the_commented_examples_work_once_uncommented(tmp_path):
    lines = config_text([], writable=False).splitlines()
    examples = [line[2:] for line in lines if line[2:3] == "[" or line.split()[2:3] == ["="]]
    (tmp_path / "sayso.toml").write_text("\n".join(["[tables.customer]", *examples]))
    assert from_toml(tmp_path / "sayso.toml").contributions.policies[0].quorum == 2


@pytest.mark.parametrize(
    "name",
    [
        "SSN",
        "customer_ssn",
        "SocialSecurityNumber",
        "CreditCard",
        "card_number",
        "ccNum",
        "cvv",
        "IBAN",
        "pin_hash",
        "PasswordHash",
        "apiKey",
        "totp_secret",
        "passport_no",
        "routing_number",
    ],
)
def test_names_that_look_secret(name):
    assert looks_secret(name, "text")


@pytest.mark.parametrize(
    "name", ["company", "shipping", "card_brand", "lesson", "tax_rate", "pass_rate", "account_id"]
)
def test_names_that_do_not(name):
    assert not looks_secret(name, "text")


def test_a_flag_about_a_secret_is_not_one():
    assert not looks_secret("has_password", "boolean")
