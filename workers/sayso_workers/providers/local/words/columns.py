"""What people call a column, and what kind of text its name says that it holds."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from sayso_core.actions.tables import ColumnInfo
from sayso_workers.providers.local.words.lexicon import words
from sayso_workers.providers.local.words.names import inflections, split

# Only words that never tell two columns apart may be left out. "backup" is not one of them:
# with `email` hidden, "email" must not come to mean `backup_email`.
_IDLE_FIRST = words(
    "is has unit billing shipping ship list retail full display job current primary main contact"
)
_IDLE_LAST = words("id fk key code number no num address amount name date at on text count level")
_SYNONYMS = [
    words("email emailaddress mail"),
    words("phone phonenumber telephone telephonenumber tel phoneno"),
    words("fax faxnumber"),
    words("postalcode postcode zip zipcode"),
    words("lastname surname familyname"),
    words("firstname givenname forename"),
    words("birthdate dateofbirth dob birthday born"),
    words("quantity qty"),
    words("price cost"),
    words("description desc"),
    words("address streetaddress"),
    words("company companyname"),
    words("color colour"),
    words("organization organisation org"),
]

Kind = Literal["email", "link", "phone", "code", "proper", "address", "prose", "title", "other"]
_KINDS: dict[Kind, frozenset[str]] = {
    "email": words("email emailaddress mail"),
    "link": words("url uri website homepage link slug username login handle"),
    "phone": words("phone phonenumber telephone tel fax faxnumber mobile"),
    "code": words("code zip postcode sku isbn id"),
    "proper": words("city town state province region country firstname lastname surname status"),
    "address": words("address street"),
    "prose": words(
        """note notes description comment comments reason message body text bio summary remarks
        details content memo subject instructions query"""
    ),
    "title": words("name title label company composer author headline"),
}


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    parts = split(name)
    for ending in ("".join(parts[-2:]), "".join(parts[-1:])):
        for kind, endings in _KINDS.items():
            if ending in endings:
                return kind
    return "other"


def loose_names(column: ColumnInfo, table: str) -> Iterator[tuple[str, ...]]:
    """Shorter and other names for a column: "price" for `UnitPrice`, "zip" for `postal_code`."""
    full, owner = split(column.name), "".join(split(table))
    owners = {owner, *inflections(owner)}
    starts = [
        start
        for start in range(len(full))
        if not start or "".join(full[:start]) in owners or _IDLE_FIRST.issuperset(full[:start])
    ]
    for name in (full[start:] for start in starts):
        yield name
        for group in _SYNONYMS:
            for start in range(len(name)):
                if "".join(name[start:]) in group:
                    yield from ((*name[:start], synonym) for synonym in group)
        if len(name) > 1 and name[-1] in _IDLE_LAST and name[-2] not in ("first", "last"):
            if "".join(name[:-1]) not in owners:
                yield name[:-1]
            if column.type in ("date", "datetime"):
                # So hire_date also answers to "hired".
                yield (*name[:-2], name[-2].removesuffix("e") + "ed")
                yield (*name[:-1], "date")
                yield ("date", "of", *name[:-1])
                yield ("date",)
    if column.references and full[-1:] != ("id",):
        yield (*full, "id")
