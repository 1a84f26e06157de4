"""One table as Sayso works with it: the catalog's facts, the app's model and its exposure."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.tables import TableDriver
from sayso_changes.schema.app_types import as_declared
from sayso_changes.schema.structure import Columns, Relation, quote
from sayso_changes.tables.stored import STORED, Image, Key, parse, show
from sayso_core.actions.tables import Exposure, TableOptions
from sayso_core.errors import Misconfigured
from sayso_core.values import JsonObject, did_you_mean

UNEXPOSED = TableOptions(operations=(), max_rows=1000)

_LABELS = (
    ("firstname", "lastname"), ("givenname", "familyname"), ("name",), ("fullname",),
    ("displayname",), ("title",), ("{}name",), ("companyname",), ("label",), ("subject",),
    ("username",), ("email",), ("sku",), ("code",), ("slug",),
)  # fmt: skip


def spelled(name: str, known: Collection[str]) -> str | None:
    """Return the one known name that this is, whatever its letter case."""
    if name in known:
        return name
    found = [each for each in known if each.casefold() == name.casefold()]
    return found[0] if len(found) == 1 else None


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def app_table(target: Any) -> sa.Table | None:
    """Return the Table behind a mapped class, or None for a name."""
    if isinstance(target, str):
        return None
    table = getattr(sa.inspect(target, raiseerr=False), "local_table", target)
    if not isinstance(table, sa.Table):
        raise Misconfigured(f"Cannot expose {target!r}. Give a mapped class, a Table or a name.")
    return table


def exposed_name(exposure: Exposure) -> str:
    """Return the table's name in its actions."""
    declared = app_table(exposure.target)
    return str(exposure.target if declared is None else declared.name)


@lru_cache(maxsize=4096)
def reference(table: str, column: str) -> sa.ColumnElement[Any]:
    """Return a column of the table or subquery that goes by this name in a statement."""
    return sa.literal_column(f"{quote(table)}.{quote(column)}", STORED)


class Shape:
    """Its SQL parts are built on first use, since a schema can expose thousands of tables."""

    def __init__(
        self,
        relation: Relation,
        columns: Columns,
        exposure: Exposure | None,
        driver: TableDriver,
    ) -> None:
        self.relation, self.id, self.exposure = relation, relation.id, exposure
        self.driver = driver
        self.options = exposure.options if exposure else UNEXPOSED
        self.fields = {field.name: field for field in columns.fields}
        self.key = () if relation.view else tuple(columns.key)
        declared = app_table(exposure.target) if exposure else None
        self.name = exposed_name(exposure) if exposure else self.id
        self._declared = declared
        if declared is not None:
            for name, column in self.columns.items():
                self.fields[name] = as_declared(self.fields[name], column, driver)
            if not self.key and not relation.view:
                self.key = tuple(name for name, own in self.columns.items() if own.primary_key)
        for name in self.key:
            self.fields[name] = replace(self.fields[name], kind=self.fields[name].kind or "text")

        # A listed column may since have been dropped, which exposes nothing and is no error here.
        listed = self.options.columns
        self.listed = None if listed is None else frozenset(filter(None, map(self.named, listed)))
        unlisted = set() if self.listed is None else self.fields.keys() - self.listed
        self.hidden = frozenset({*self._configured("hide", self.options.hide), *unlisted})
        self.ignored = frozenset(self._configured("ignore", self.options.ignore))
        self.generated = frozenset(self._configured("generated", self.options.generated))
        tenant = self.options.tenant_column
        self.tenant = self._configured("tenant_column", [tenant])[0] if tenant else None
        self.scoped = bool(self.tenant or (exposure and exposure.rows))
        self.divided = False  # This says that row security keeps its tenants apart.
        self.visible = {
            name: field
            for name, field in self.fields.items()
            if field.kind and name not in self.hidden and (declared is None or name in self.columns)
        }
        self.label = self._label()
        # This says why Sayso hid each column that the table's options would show.
        self.withheld: dict[str, str] = {}
        self.copies: set[str] = set()  # These stay hidden even if `columns` lists them.

    def withhold(self, reasons: Mapping[str, str]) -> None:
        """Hide more columns. Call this before the shape is used."""
        self.withheld |= {name: why for name, why in reasons.items() if name in self.visible}
        self.hidden = self.hidden.union(self.withheld)
        self.visible = {n: field for n, field in self.visible.items() if n not in self.hidden}
        self.label = self._label()

    @cached_property
    def table(self) -> sa.Table:
        return self.plain_table if self._declared is None else self._declared

    @cached_property
    def columns(self) -> dict[str, sa.Column[Any]]:
        """The columns of `table`, under the names that the database gives them."""
        return {
            name: column
            for column in self.table.columns
            if (name := spelled(column.name, self.fields))
        }

    @cached_property
    def plain_table(self) -> sa.Table:
        """Every column, with none of the app's types or defaults."""
        columns = (sa.Column(name, STORED, quote=True) for name in self.fields)
        name, schema = self.relation.name, self.relation.schema
        return sa.Table(name, sa.MetaData(), *columns, schema=schema, quote=True, quote_schema=True)

    def named(self, name: str) -> str | None:
        """Return the column that an option means, by its name or its attribute in a class."""
        known = {name: name for name in self.fields}
        if self.exposure and (mapper := getattr(self.exposure.target, "__mapper__", None)):
            attributes = {key: c.name for key, c in mapper.columns.items() if c.name in known}
            known = attributes | known
        return known.get(spelled(name, known) or "")

    def _configured(self, option: str, names: Iterable[str]) -> list[str]:
        found = []
        for name in names:
            if (column := self.named(name)) is None:
                raise Misconfigured(
                    f"The table {self.name} has no column {name!r}, which its `{option}` names."
                    f"{did_you_mean(name, self.fields)}"
                )
            found.append(column)
        return found

    def _label(self) -> tuple[str, ...]:
        texts = {squeezed(name): name for name, f in self.visible.items() if f.kind == "text"}
        own = squeezed(self.relation.name).removesuffix("s")
        for label in _LABELS:
            if all(part.format(own) in texts for part in label):
                return tuple(texts[part.format(own)] for part in label)
        return ()

    def column(self, name: str) -> sa.ColumnElement[Any]:
        """Return a reference that fits whichever Table object a statement is built on."""
        return reference(self.relation.name, name)

    def stored(self, name: str) -> str:
        """SQL for a column's stored value."""
        return self.driver.stored(f"{quote(self.relation.name)}.{quote(name)}")

    def listing(self, names: Iterable[str]) -> sa.TextClause:
        """Return the stored values of several columns as one element, which is cheap to compile."""
        return sa.text(", ".join(map(self.stored, names)).replace(":", "\\:"))

    def among(self, names: tuple[str, ...], keys: Collection[Key]) -> sa.ColumnElement[bool]:
        """Return whether these columns hold one of these keys."""
        columns = [self.column(name) for name in names]
        if len(columns) == 1 and len(keys) > 1:
            return self.driver.one_of(self.fields[names[0]], columns[0], [key[0] for key in keys])
        # SQLite does not use an index for a row value that is IN a list.
        each = (sa.and_(*(c == v for c, v in zip(columns, key, strict=True))) for key in keys)
        return sa.or_(*each)

    @cached_property
    def one_row(self) -> sa.ColumnElement[bool]:
        """A condition that is built once, and takes `key_parameters`."""
        marks = [sa.bindparam(name, type_=STORED) for name in self.key_parameters(self.key)]
        return self.among(self.key, [tuple(marks)])

    def key_parameters(self, key: Key) -> dict[str, Any]:
        return {f"sayso_key_{place}": part for place, part in enumerate(key)}

    def having(self, keys: list[Key]) -> tuple[sa.ColumnElement[bool], dict[str, Any]]:
        """Return a condition on the primary key, and its parameters."""
        if len(keys) == 1:
            return self.one_row, self.key_parameters(keys[0])
        return self.among(self.key, keys), {}

    def key_of(self, image: Image) -> Key:
        return tuple([image[name] for name in self.key])

    def in_key_order(self, keys: Collection[Key]) -> list[Key]:
        """Every batch locks rows in this order."""
        if len(self.key) == 1 and self.fields[self.key[0]].kind == "integer":
            with suppress(ValueError, TypeError):  # SQLite lets any value into any column.
                return sorted(keys, key=lambda key: int(key[0]))
        return sorted(keys, key=lambda key: self.order(dict(zip(self.key, key, strict=True))))

    def order(self, image: Image) -> list[tuple[bool, Any]]:
        """Sorts rows by key, the same way on every worker."""
        values = (parse(self.fields[name], image[name]) for name in self.key or self.fields)
        return [(False, v) if isinstance(v, int) else (True, str(v)) for v in values]

    def shown(self, image: Image, names: Iterable[str] | None = None) -> JsonObject:
        visible = self.visible
        return {
            n: show(visible[n], image[n])
            for n in (visible if names is None else names)
            if n in visible
        }

    def label_of(self, image: Image, skip: Collection[str] = ()) -> str:
        parts = self.shown(image, (name for name in self.label if name not in skip)).values()
        return " ".join(str(part) for part in parts if part)[:120]

    def mention(self, key: JsonObject) -> str:
        """Return a row in a sentence, given its shown key."""
        values = ", ".join(str(value)[:80] for value in key.values())
        return f"{self.name} {values}" if key else f"a row of {self.name}"
