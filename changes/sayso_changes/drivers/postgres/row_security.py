"""Reading which settings a table's row-security policies go by."""

import re
from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import Connection

_TABLES = """
SELECT c.oid, c.oid::regclass::text AS name, row_security_active(c.oid) AS enforced,
       (SELECT string_agg(concat_ws(' ', pg_get_expr(polqual, polrelid),
                                    pg_get_expr(polwithcheck, polrelid)), ' ')
        FROM pg_policy WHERE oid = ANY(applying)) AS policies,
       ARRAY(SELECT refobjid FROM pg_depend WHERE classid = 'pg_policy'::regclass
             AND objid = ANY(applying) AND refclassid = 'pg_class'::regclass) AS consulted
FROM pg_class c, LATERAL (
    SELECT ARRAY(SELECT oid FROM pg_policy WHERE polrelid = c.oid AND EXISTS (
        SELECT FROM unnest(polroles) AS role
        WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END)) AS applying) AS own
WHERE relrowsecurity AND relnamespace::regnamespace::text <> 'sayso_capture' ORDER BY name
"""
_FUNCTIONS = """
SELECT lower(proname), pg_get_functiondef(p.oid)
FROM pg_proc p JOIN pg_language l ON l.oid = prolang
WHERE p.oid >= 16384 AND prokind = 'f' AND lanname IN ('sql', 'plpgsql')
"""
_SETTING = re.compile(r"current_setting\s*\(\s*'([\w.$]+)'")
_CALL = re.compile(r'(\w+)"?\s*\(')


class SecuredTable(NamedTuple):
    oid: int
    name: str
    enforced: bool  # It is not for a superuser, for a role with BYPASSRLS, or for the owner.
    settings: frozenset[str]


def secured_tables(connection: Connection) -> list[SecuredTable]:
    """Return the tables with row security, as the present role meets them."""
    tables = {row.oid: row for row in connection.exec_driver_sql(_TABLES)}
    functions: dict[str, str] = defaultdict(str)
    for name, source in connection.exec_driver_sql(_FUNCTIONS) if tables else ():
        functions[name] += source.lower()

    def read_by(source: str, seen: set[object]) -> set[str]:
        found = set(_SETTING.findall(source))
        for name in (set(_CALL.findall(source)) & functions.keys()) - seen:
            seen.add(name)
            found |= read_by(functions[name], seen)
        return found

    def settings_of(oid: int, seen: set[object]) -> set[str]:
        """A policy may leave the question to a function, or to the policies of another table."""
        seen.add(oid)
        found = read_by((tables[oid].policies or "").lower(), seen)
        for other in tables[oid].consulted:
            if other in tables and other not in seen and tables[other].enforced:
                found |= settings_of(other, seen)
        return found

    return [
        SecuredTable(oid, row.name, row.enforced, frozenset(settings_of(oid, set())))
        for oid, row in tables.items()
    ]
