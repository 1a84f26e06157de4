"""What the database role that a fleet connects as may do, and what it lacks."""

from collections.abc import Iterable

from sayso_changes.schema.shapes import Shape
from sayso_core.errors import Misconfigured
from sayso_storage.database import Database, as_json

_FOR_OPERATION = {
    "find": {"SELECT"},
    "create": {"SELECT", "INSERT"},
    "update": {"SELECT", "UPDATE"},
    "delete": {"SELECT", "UPDATE", "DELETE"},  # Locking a row needs UPDATE.
}
_FOR_RECORD = {"audit": {"SELECT", "INSERT"}, "alembic_version": {"SELECT"}}
_ALL = {"SELECT", "INSERT", "UPDATE", "DELETE"}

_RECORD_TABLES = """
    SELECT c.oid, relname FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
    WHERE nspname = 'sayso' AND relkind IN ('r', 'p')"""

_LACKING = """
    WITH needed AS (SELECT * FROM $rows(:needed, relation oid, privilege text, role name)),
    lacking (what, privilege, role) AS (
        SELECT CAST(CAST(relation AS regclass) AS text), privilege, role FROM needed
        WHERE NOT has_table_privilege(role, relation, privilege)
        UNION
        SELECT 'SCHEMA ' || CAST(relnamespace AS regnamespace), 'USAGE', role
        FROM needed JOIN pg_class ON pg_class.oid = relation
        WHERE NOT has_schema_privilege(role, relnamespace, 'USAGE')
        UNION
        SELECT 'SEQUENCE ' || CAST(objid AS regclass), 'USAGE', role
        FROM needed JOIN pg_depend ON refobjid = relation AND deptype = 'a'
             JOIN pg_class ON pg_class.oid = objid AND classid = CAST('pg_class' AS regclass)
        WHERE privilege = 'INSERT'
              AND CASE WHEN relkind = 'S' THEN NOT has_sequence_privilege(role, objid, 'USAGE') END)
    SELECT 'GRANT ' || string_agg(privilege, ', ' ORDER BY privilege) || ' ON ' || what
           || ' TO ' || quote_ident(role) || ';'
    FROM lacking GROUP BY what, role ORDER BY what, role"""


def check_role(database: Database, role: str) -> None:
    if not database.is_postgres:
        raise Misconfigured("SQLite has no roles. Leave out --role.")
    if not database.read("SELECT 1 FROM pg_roles WHERE rolname = :role", role=role):
        raise Misconfigured(f"The database has no role {role!r}. Make it with CREATE ROLE first.")


def missing(database: Database, exposed: Iterable[Shape], role: str | None = None) -> list[str]:
    """Return the GRANT statements that the record needs, and `role` for the exposed tables."""
    if not database.is_postgres:
        return []
    [(own,)] = database.read("SELECT current_user")
    needs = {(oid, own): _FOR_RECORD.get(name, _ALL) for oid, name in database.read(_RECORD_TABLES)}
    for shape in exposed:
        operations = shape.options.operations if shape.key else ["find"]
        privileges = {"SELECT"}.union(*(_FOR_OPERATION[each] for each in operations))
        needs[shape.relation.oid, role or own] = privileges
    needed = [
        {"relation": oid, "privilege": privilege, "role": holder}
        for (oid, holder), privileges in needs.items()
        for privilege in privileges
    ]
    return [statement for (statement,) in database.read(_LACKING, needed=as_json(needed))]
