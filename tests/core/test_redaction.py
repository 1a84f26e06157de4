import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso_core.text.redaction import Mask, Redactor, is_secret_key, masked_changes, redact


@pytest.mark.parametrize(
    ("sentence", "secret"),
    [
        ("use Bearer abc.def-123 now", "abc.def-123"),
        ("Authorization: Basic dXNlcjpwYXNz", "dXNlcjpwYXNz"),
        ("my key is sk-abcdef1234567890abc.", "sk-abcdef1234567890abc"),
        ("charge with sk_live_51Habcdefg", "sk_live_51Habcdefg"),
        ("AKIAIOSFODNN7EXAMPLE is the id", "AKIAIOSFODNN7EXAMPLE"),
        ("connect to postgresql://app:s3cret@db/x", "s3cret"),
        ("set the password of user 5 to hunter2 please", "hunter2"),
        ("set user 5's Password to correcthorse", "correcthorse"),
        ("add a user with password hunter2 and name Al", "hunter2"),
        ('PASSWORD: "a b c"', "a b c"),
        ("https://x.example/?api_key=abcdef", "abcdef"),
        ('{"token": "abcdef"}', "abcdef"),
        ("my password 1234", "1234"),
        ("use token abc123", "abc123"),
        ("cookie=session-9f8e7d", "session-9f8e7d"),
        ("my password is swordfish, so use it", "swordfish"),
        ("the secret of my password is swordfish", "swordfish"),
        ("change her password to charming today", "charming"),
        ("the token is xKqWzPvLmN", "xKqWzPvLmN"),
        ("send Bearer topsecret along", "topsecret"),
        ("the token is supersecret", "supersecret"),
        ("secret: my-secret-value", "my-secret-value"),
        ("the client secret is bananas", "bananas"),
        ("was (1,$2b$12$R9h/cIPz0gi.URNNX3kh2OPST9)", "$2b$12$R9h/cIPz0gi.URNNX3kh2OPST9"),
    ],
)
def test_a_secret_in_a_sentence_is_masked_and_can_be_put_back(sentence, secret):
    mask = Mask()
    assert mask.hide(sentence) == sentence.replace(secret, "[redacted-1]")
    assert mask.reveal({"note": [mask.hide(sentence)]}) == {"note": [sentence]}
    assert redact(sentence) == sentence.replace(secret, "[redacted]")


@pytest.mark.parametrize(
    "sentence",
    [
        "reset the password for customer 5",
        "show sessions where token is null",
        "set the email of customer 5 to a@b.example",
        "rename album 3 to The Secret Garden",
        "the bearer of bad news",
        "Ring Bearer Pillow",
        "delete token 5",
        "set the status of api key 31 to revoked",
        "Oat Cookie 12-pack",
        "This cookie is optional",
        "This cookie is essential for signing in.",
        "The secret is patience",
        "Top secret: Garden party",
        "The cookie is $2.50",
        "send the token to ana@a.example",
        'The token is "valid"',
        "Your password is too short",
        "The password is outdated.",
        "Enter your password to open the door",
        "Reset your password to continue",
        "A password is nothing without a name",
        "the bearer shall receive bearer certificates",
        "Bearer shares are rare",
        "This cookie is gluten-free",
        "task-12345678901234567890 is done",
    ],
)
def test_ordinary_words_are_left_alone(sentence):
    assert redact(sentence) == sentence


def test_keys_are_judged_whatever_their_spelling():
    for key in ("password", "newPassword", "API-Key", "accessToken", "client_secret", "Set-Cookie"):
        assert is_secret_key(key), key
    assert is_secret_key("smtpPass") and not is_secret_key("boarding_pass")
    for key in ("key", "input_tokens", "token_id", "password_changed_at", "secretary", "passenger"):
        assert not is_secret_key(key), key


def test_a_filter_on_a_secret_column_hides_its_value():
    assert redact({"column": "password", "op": "eq", "value": "x"})["value"] == "[redacted]"


def test_flags_and_references_beside_a_secret_are_shown():
    row = {"has_password": True, "api_key_id": 7, "secret_name": "smtp"}
    assert redact(row) == row
    assert redact({"secret_id": "abc"}) == {"secret_id": "[redacted]"}


def test_known_secrets_that_overlap_or_spell_the_marker_leave_nothing_behind():
    redactor = Redactor(["abcdef", "defghi", "abcd", "dact"])
    assert redactor.text("1 abcdefghi 2 abcd 3 abc") == "1 [redacted] 2 [redacted] 3 abc"


def test_a_known_secret_is_not_found_inside_a_longer_word():
    assert Redactor(["test"]).text("the latest test") == "the latest [redacted]"


def test_words_under_a_key_with_an_everyday_meaning_are_shown():
    row = {"cookie": "Chocolate chip", "authorization": "pending", "password_policy": "strict"}
    assert redact(row) == row
    assert redact({"cookie": "sid=9f8e7d"}) == {"cookie": "[redacted]"}


def test_a_value_is_judged_by_the_setting_or_path_that_names_it():
    assert redact({"key": "smtp_password", "value": "x"})["value"] == "[redacted]"
    assert redact({"column": "prefs", "path": ["api_key"], "value": "x"})["value"] == "[redacted]"
    assert redact({"key": "theme", "value": "dark"})["value"] == "dark"


def test_only_masked_values_that_differ_are_marked():
    def row(password, key, word, note):
        return {"password": password, "prefs": {"api_key": key, "theme": word}, "note": note}

    def marked(before, after):
        return list(masked_changes(before, after, redact(before), redact(after)))

    before = row("a", "k1", "dark", "Old: token=abc123 stays")
    assert marked(before, row("a", "k1", "light", "New: token=abc123 stays")) == []
    assert marked(before, row("b", "k2", "dark", "New: token=xyz789 stays")) == [
        ("password",),
        ("prefs", "api_key"),
        ("note",),
    ]


words = st.sampled_from(
    ["password", "Bearer", "is", "to", ":", "=", " ", '"', "sk-", "abc123def456"]
)


@given(st.lists(words | st.text(max_size=5)).map("".join))
def test_masking_loses_nothing(text):
    mask = Mask()
    assert mask.reveal(mask.hide(text)) == text
