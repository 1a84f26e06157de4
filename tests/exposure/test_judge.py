"""The judge of columns and tables, on names and values of the kinds that real schemas have."""

import hashlib
import random
import string
import uuid

import pytest

from sayso_changes.exposure.judge import TableFacts, judge_columns, judge_table
from sayso_changes.schema.structure import Field

SECRET_NAMES = """
SSN customer_ssn SocialSecurityNumber CreditCard card_number ccNum cvv:integer IBAN pin_hash
PasswordHash apiKey totp_secret passport_no routing_number otp_code auth_code code_verifier
email_change_token_new encrypted_password remember_digest reset_password_token:uuid tokens:json
two_factor_recovery_codes otp_backup_codes:array SecurityStamp tax_id smtp_pass ssn_encrypted
activation_key webhook_secret wifi_key nino bank_acct
"""
ORDINARY_NAMES = """
company shipping card_brand lesson tax_rate pass_rate account_id has_password:boolean
password_changed_at token_type input_tokens:integer tax_id:integer session_id session_id:uuid
secretary boarding_pass postal_code confirmation_code key hash salt:decimal cookie_policy
public_key card_last4 token_count passenger
"""

seeded = random.Random(1)


def facts(table, columns, **more):
    """A column is `name` for text, or `name:kind`. The first is the key."""
    named = [(*each.split(":"), "text")[:2] for each in columns.split()]
    return TableFacts(table, {n: Field(n, kind) for n, kind in named}, [named[0][0]], **more)


def drawn(alphabet, length, prefix=""):
    return [prefix + "".join(seeded.choices(alphabet, k=length)) for _ in range(20)]


@pytest.mark.parametrize("column", SECRET_NAMES.split())
def test_columns_that_stay_hidden_by_name(column):
    assert len(judge_columns(facts("customer", f"id:integer {column}"))) == 1


@pytest.mark.parametrize("column", ORDINARY_NAMES.split())
def test_columns_that_do_not(column):
    assert judge_columns(facts("booking", f"id:integer {column}")) == {}


def test_a_columns_table_and_neighbours_count():
    assert list(judge_columns(facts("payment_bankcard", "id:integer number name"))) == ["number"]
    assert list(judge_columns(facts("authtoken_token", "key created:datetime"))) == ["key"]
    tokens = facts("refresh_tokens", "id:integer token user_id parent revoked:boolean")
    assert list(judge_columns(tokens)) == ["token", "parent"]
    assert judge_columns(facts("address", "id:integer city pin_code")) == {}


def test_a_table_of_settings_is_judged_by_the_settings_that_it_names():
    def hidden(*settings):
        return list(judge_columns(facts("settings", "name value", samples={"name": settings})))

    assert hidden("theme", "smtp.password") == ["value"]
    assert hidden("siteurl", "mailserver_pass") == hidden("nickname", "session_tokens") == ["value"]
    assert hidden("theme", "password_policy") == []


def test_a_foreign_key_is_usable_unless_it_repeats_a_secret():
    references = {"tax_id": ("tax", "id"), "session_id": ("sessions", "id")}
    references["used"] = ("authtoken_token", "key")
    table = facts("call", "id:integer tax_id session_id used", references=references)
    assert list(judge_columns(table)) == ["used"]


@pytest.mark.parametrize(
    "sample",
    [
        ["", "!", "$2b$12$R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW"],
        ["pbkdf2_sha256$600000$c2FsdA$Kx0Zq3yq0c3mJ5n8m1oX2w9vQe4="],
        ["4111 1111 1111 1111", "5555555555554444", "378282246310005"],
        ["078-05-1120", "219-09-9999"],
        ["postgresql://app:s3cret@db/x"],
        drawn("0123456789abcdef", 40),
        drawn(string.ascii_letters + string.digits + "-_", 22),
        drawn(string.ascii_lowercase + string.digits, 32),
        drawn(string.ascii_uppercase + "234567", 32),
    ],
)
def test_values_give_a_column_away_whatever_its_name(sample):
    found = judge_columns(facts("member", "id:integer legacy", samples={"legacy": sample}))
    assert found["legacy"].reason.startswith("its values look")


@pytest.mark.parametrize(
    ("column", "sample"),
    [
        ("note", ["Call back", "The key is sk-abcdef1234567890abc", "Paid"]),
        ("kind", ["OrderLineCreatedEvent", "app.billing.InvoiceWasPaid2"]),
        ("code", ["INV-2025-000123-EU-WEST", "summer-sale-2025-newsletter"]),
        ("image", ["products/2025/03/IMG_20250301_120501.jpg"]),
        ("external", [str(uuid.UUID(int=seeded.getrandbits(128)))]),
        ("parcel", ["4111111111111112", "9400111899223197428490"]),
        ("stripe_customer_id", drawn(string.ascii_letters + string.digits, 24, "cus_")),
        ("file_hash", [hashlib.sha256(b"x").hexdigest()]),
    ],
)
def test_ordinary_values_do_not(column, sample):
    assert judge_columns(facts("item", f"id:integer {column}", samples={column: sample})) == {}


@pytest.mark.parametrize(
    ("table", "columns", "reason"),
    [
        ("personal_access_tokens", "id:integer name token", "credentials"),
        ("password_resets", "email token", "credentials"),
        ("flow_state", "id:uuid auth_code", "credentials"),
        ("sessions", "id user_id:integer payload last_activity:integer", "sessions"),
        ("sessions", "sessionid userid:integer lastaccess:integer", "sessions"),
        ("versions", "id:integer item_type object", "history"),
        ("events", "id:integer old_row:json new_row:json", "history"),
        ("audit_log_entries", "id:uuid payload:json", "history"),
        ("__EFMigrationsHistory", "MigrationId", "bookkeeping"),
        ("auth_user", "id:integer username password", None),
        ("sessions", "id:integer title room starts_at:datetime", None),
        ("tokens", "id:integer symbol decimals:integer", None),
        ("price_history", "id:integer old_price:decimal new_price:decimal", None),
    ],
)
def test_tables(table, columns, reason):
    found = judge_table(facts(table, columns))
    assert reason in found if reason else found is None


@pytest.mark.parametrize(
    ("table", "columns", "hidden"),
    [
        ("smtp_config", "name value", ["value"]),
        ("system_settings", "id:integer key value", ["value"]),
        ("integrations", "id:integer name config:json", ["config"]),
        ("channels", "id:integer provider provider_config:json", ["provider_config"]),
        ("teams", "id:integer name slack_webhook_url", ["slack_webhook_url"]),
        ("session_activations", "id:integer session_id user_agent", ["session_id"]),
        ("users", "id:integer email session_id", ["session_id"]),
        ("oauth_providers", "id:integer name token_url", []),
        ("product_attributes", "id:integer name value", []),
        ("product_options", "id:integer name value", []),
        ("dashboards", "id:integer title config:json", []),
    ],
)
def test_in_an_empty_table_a_plain_name_is_judged_by_what_the_table_is_for(table, columns, hidden):
    assert list(judge_columns(facts(table, columns))) == hidden


def test_settings_are_shown_only_if_the_sample_clears_them_all():
    def hidden(names, values):
        samples = {"name": names, "value": values}
        return list(judge_columns(facts("settings", "name value", samples=samples)))

    assert hidden(["theme"] * 9, ["dark"] * 9) == []
    assert hidden(["theme"] * 200, ["dark"] * 200) == ["value"]
    assert hidden(["theme"] * 9, ["dark"] * 8 + drawn("0123456789abcdef", 40)[:1]) == ["value"]


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("invitations", "code"),
        ("shares", "access_code"),
        ("push_subscriptions", "auth"),
        ("payment_methods", "number_enc:bytes"),
    ],
)
def test_a_plain_name_is_the_credential_in_some_tables(table, column):
    assert len(judge_columns(facts(table, f"id:integer {column}"))) == 1
    assert judge_columns(facts("booking", f"id:integer {column}")) == {}
