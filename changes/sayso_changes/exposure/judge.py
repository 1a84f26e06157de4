"""The one judge of what should stay hidden. `init`, `doctor` and start-up all ask it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from sayso_changes.exposure import names, values
from sayso_changes.exposure.names import words
from sayso_changes.schema.structure import Field
from sayso_core.text.redaction import is_secret_key

SAMPLED_ROWS = 200  # This many are read, since a column such as reset_token is mostly empty.
HISTORY = "it holds history, which can copy hidden values"

_NEVER_SECRET = ("boolean", "date", "datetime", "time", "interval", "enum", "number")
_VALUES = 20  # This many values are enough to show what a column holds.
_NUMBERS = ("integer", "decimal")


class Level(IntEnum):
    PRIVATE = 1  # `init` leaves it out. Start-up does not, since many apps work with such values.
    SECRET = 2  # The column is hidden until `columns` names it.
    COPY = 3  # The column is always hidden, since it holds what another table hides.


class Concern(NamedTuple):
    """Why a column should stay hidden. The reason never quotes a value."""

    reason: str
    level: Level = Level.SECRET


@dataclass(frozen=True)
class TableFacts:
    name: str  # The name has no schema in front.
    fields: Mapping[str, Field]
    key: Sequence[str] = ()
    # For each column of a foreign key, the table and the column that it refers to.
    references: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    samples: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)


def judge_table(table: TableFacts) -> str | None:
    """Return why a whole table should be left out, or None."""
    if names.BOOKKEEPING_TABLE.fullmatch(words(table.name)):
        return "it is a framework's bookkeeping"
    if _holds_sessions(table):
        return "it holds sign-in sessions"
    if _holds_credentials(table):
        return "it holds credentials"
    if names.AUDIT_TABLE.search(words(table.name)) or row_copies(table):
        return HISTORY
    return None


def judge_columns(table: TableFacts) -> dict[str, Concern]:
    """Return the columns that should stay hidden, in the table's order."""
    guarded = _holds_sessions(table) or _holds_credentials(table)
    found = {}
    for name, column in table.fields.items():
        if column.kind in _NEVER_SECRET:
            continue
        if name in table.references:
            concern = _by_reference(column, *table.references[name])
        else:
            concern = _by_values(table, column) or _by_name(table, column)
            if not concern and guarded and _may_be_the_credential(table, column):
                concern = Concern("its table holds credentials or sessions")
            if not concern and column.base == "tsvector":
                concern = Concern("it is a search index of other columns' words", Level.PRIVATE)
            concern = concern or _by_randomness(table, column) or _by_purpose(table, column)
        if concern:
            found[name] = concern
    return found


def is_roomy(column: Field) -> bool:
    """Return whether the column's type could hold a secret or a row in text form."""
    return column.kind not in (*_NEVER_SECRET, *_NUMBERS, "uuid")


def is_descriptive(column: str) -> bool:
    name = words(column)
    return bool(names.ABOUT.search(name) or names.DESCRIPTIVE.search(name))


def _by_reference(column: Field, parent: str, referred: str) -> Concern | None:
    """A foreign key is usable, unless the key that it repeats is itself the secret."""
    if not is_roomy(column) or words(referred).endswith("id"):
        return None
    facts = TableFacts(parent, {referred: Field(referred, column.kind)}, [referred])
    concern = judge_columns(facts).get(referred)
    return concern and concern._replace(reason=f"it repeats {parent}.{referred}, which is secret")


def _by_name(table: TableFacts, column: Field) -> Concern | None:
    name, table_name = words(column.name), words(table.name)
    if column.kind in _NUMBERS and (column.scale or list(table.key) == [column.name]):
        return None
    if names.IDENTITY_NUMBER.search(name):
        return Concern("it is named like a personal identity number")
    of_a_card = names.NUMBER.search(name) and names.CARD_TABLE.search(table_name)
    if of_a_card or names.CARD_NUMBER.search(name):
        return Concern("it is named like a card number")
    if _is_named_like_a_credential(table, column):
        return Concern("it is named like a credential")
    is_reference = not is_roomy(column) and name.endswith(("id", "account"))
    if names.ACCOUNT_NUMBER.search(name) and not is_reference:
        return Concern("it is named like a bank or tax number", Level.PRIVATE)
    return None


def _is_named_like_a_credential(table: TableFacts, column: Field) -> bool:
    name = words(column.name)
    if names.SHORT_CODE.search(name):
        postal = names.POSTAL_PIN.search(name)
        return not (postal and any(names.ADDRESS.search(words(each)) for each in table.fields))
    if column.kind in _NUMBERS:
        return name in ("password", "passcode")
    if names.CREDENTIAL_WORD.search(name):
        return not names.ABOUT.search(name)
    table_name = words(table.name)
    if any(own.search(table_name) and c.search(name) for own, c in names.CREDENTIAL_IN_TABLE):
        return True
    in_account = names.ACCOUNT_TABLE.search(table_name)
    return bool(
        names.CREDENTIAL.search(name) or (in_account and names.ACCOUNT_CREDENTIAL.search(name))
    )


def _by_values(table: TableFacts, column: Field) -> Concern | None:
    sample = table.samples.get(column.name, ())[:_VALUES]
    if values.are_password_hashes(sample):
        return Concern("its values look like password hashes")
    if column.kind != "json" and values.are_tokens(sample):
        return Concern("its values look like tokens or keys")
    if values.are_card_numbers(sample):
        return Concern("its values look like card numbers")
    if values.are_social_security_numbers(sample):
        return Concern("its values look like social security numbers")
    is_a_value = names.SETTING_VALUE.search(words(column.name))
    if is_a_value and any(map(_is_a_secret_setting, _setting_names(table))):
        return Concern("some of its rows are settings that are named like credentials")
    return None


def _setting_names(table: TableFacts) -> list[str]:
    """Return the sampled values of the columns that could name each row's setting."""
    naming = [name for name in table.samples if names.SETTING_NAME.search(words(name))]
    return [setting for name in naming for setting in table.samples[name]]


def _is_a_secret_setting(setting: str) -> bool:
    # By itself, a word such as "salt" or "cookie" is more likely an ingredient.
    is_compound = "_" in words(setting)
    by_ending = names.CREDENTIAL.search(words(setting)) or names.SECRET_SETTING.search(
        words(setting)
    )
    named_so = is_secret_key(setting) or (is_compound and by_ending)
    return " " not in setting and bool(named_so)


def _by_purpose(table: TableFacts, column: Field) -> Concern | None:
    """A name as plain as `value` or `config` can hold credentials, given what its table is for."""
    name, table_name = words(column.name), words(table.name)
    if not is_roomy(column) or column.name in table.key:
        return None
    if names.WEBHOOK_ADDRESS.search(name):
        return Concern("a webhook's address is all that it takes to post to it", Level.PRIVATE)
    connects = names.CONNECTION_TABLE.search(table_name)
    is_a_value = (names.SETTING_VALUE.search(name) or name == "content") and any(
        names.SETTING_NAME.search(words(each)) for each in table.fields
    )
    if is_a_value and (connects or names.SETTINGS_TABLE.search(table_name)):
        # Only a sample that holds every row can show that no setting is secret.
        if not 0 < len(_setting_names(table)) < SAMPLED_ROWS:
            return Concern("it holds settings, and some may be credentials", Level.PRIVATE)
        if any(values.are_random([each]) for each in table.samples.get(column.name, ())):
            return Concern("some of its settings look random, as keys do", Level.PRIVATE)
    elif names.CONNECTION_COLUMN.search(name) or (
        connects and names.CONNECTION_DETAILS.search(name) and not _is_a_name(table, name)
    ):
        return Concern("a connection's settings often hold its credentials", Level.PRIVATE)
    return None


def _is_a_name(table: TableFacts, name: str) -> bool:
    """Beside a column `value`, a column `key` only names the setting."""
    has_values = any(names.SETTING_VALUE.search(words(each)) for each in table.fields)
    return has_values and bool(names.SETTING_NAME.search(name))


def _by_randomness(table: TableFacts, column: Field) -> Concern | None:
    name = words(column.name)
    identifies = names.IDENTIFIER.search(name) and not names.SESSION_ID.search(name)
    # A reference beside a stored card is the token with which that card is charged.
    if name.endswith(("ref", "reference")) and names.CARD_TABLE.search(words(table.name)):
        identifies = False
    if column.kind != "text" or identifies:
        return None
    if values.are_random(table.samples.get(column.name, ())[:_VALUES]):
        return Concern("its values look random, as keys and hashes do")
    return None


def _may_be_the_credential(table: TableFacts, column: Field) -> bool:
    name = words(column.name)
    if not is_roomy(column):
        return name in ("code", "key", "token")
    # A session's text key is what its cookie holds.
    is_bearer = list(table.key) == [column.name] and name != "email" and "user" not in name
    return is_bearer or bool(names.SESSION_ID.search(name)) or not is_descriptive(column.name)


def _holds_sessions(table: TableFacts) -> bool:
    if names.SIGN_IN_TABLE.search(words(table.name)):
        return True
    return bool(names.SESSION_TABLE.search(words(table.name))) and any(
        names.SESSION_PART.search(words(name)) for name in table.fields
    )


def _holds_credentials(table: TableFacts) -> bool:
    return bool(names.CREDENTIAL_TABLE.search(words(table.name))) and any(
        names.CREDENTIAL_PART.search(words(name)) or _is_named_like_a_credential(table, column)
        for name, column in table.fields.items()
        if name not in table.references and column.kind != "boolean"
    )


def row_copies(table: TableFacts) -> list[str]:
    """Return the columns in which a table of history keeps the rows that changed."""
    roomy = {name: words(name) for name, column in table.fields.items() if is_roomy(column)}
    copies = [name for name, spelled in roomy.items() if names.ROW_COPY.search(spelled)]
    table_name = words(table.name)
    payloads = [name for name, spelled in roomy.items() if names.PAYLOAD.search(spelled)]
    if names.AUDIT_TABLE.search(table_name):
        return copies + payloads
    if names.VERSIONS_TABLE.search(table_name):
        return copies + [name for name in payloads if table.fields[name].kind == "json"]
    has_both_sides = sum(table.fields[name].kind == "json" for name in copies) >= 2
    return copies if has_both_sides or names.HISTORY_TABLE.search(table_name) else []
