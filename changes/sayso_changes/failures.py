"""Saying why the database refused an action, without the driver's text, which can hold a row."""

import re
import traceback

from sqlalchemy.exc import DBAPIError

from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.arguments import question_for_missing
from sayso_changes.undo.action import UNDO
from sayso_core.actions.catalog import BoundCall
from sayso_core.errors import Ask, Code, SaysoError
from sayso_storage.drivers import translate

# These speak of the statement alone: a missing table, column or function, or a missing grant.
_ABOUT_NAMES = {"42P01", "42703", "42702", "42883", "42804", "42501"}
_SQLITE_ABOUT_NAMES = re.compile(r"no such \w+:|ambiguous column name:|table \S+ has no column")


class StatementFailed(Exception):
    """What the log may know of a driver's error."""


def named(cause: DBAPIError, call: BoundCall, schema: Schema) -> SaysoError | Ask:
    error = translate(cause)
    if call.action.table and call.action.operation == "create":
        shape = schema.named[call.action.table.name]
        if question := question_for_missing(shape, call.arguments.values["values"], error):
            return question
    if error.code not in (Code.CONSTRAINT_VIOLATED, Code.DATABASE_ERROR):
        return error
    code: Code = error.code
    message = f"{call.action.name}: {error.message}"
    if "FOREIGN KEY constraint failed" in message and call.action.table:
        message += _foreign_keys(schema, call)
    if call.action is UNDO and code is Code.CONSTRAINT_VIOLATED:
        code = Code.CANNOT_UNDO
    if call.action.table and code is Code.DATABASE_ERROR and _is_bad_input(cause):
        code = Code.INVALID_ARGUMENTS
        message = f"{call.action.name}: a value is not written the way its column's type needs."
    if call.action.table and _state(cause) == "0A000":
        message += " A table with a DO INSTEAD rule cannot say which rows a statement wrote."
    return SaysoError(code, message)


def for_the_log(cause: DBAPIError, call: BoundCall) -> StatementFailed:
    text = str(cause.orig).partition("\n")[0]
    if _state(cause) not in _ABOUT_NAMES and not _SQLITE_ABOUT_NAMES.match(text):
        text = translate(cause).message
    failure = StatementFailed(text + _place(cause, call))
    failure.add_note(call.action.name)
    return failure


def _is_bad_input(cause: DBAPIError) -> bool:
    """Return whether PostgreSQL could not read a value given in its type's own text form."""
    diagnosis = getattr(cause.orig, "diag", None)
    while_binding = re.match(
        r"(unnamed )?portal .*parameter", getattr(diagnosis, "context", "") or ""
    )
    return _state(cause) == "22P02" or bool(while_binding and _state(cause) != "22P05")


def _state(cause: DBAPIError) -> str:
    return getattr(cause.orig, "sqlstate", None) or ""


def _place(cause: DBAPIError, call: BoundCall) -> str:
    """Return the app's own line, since the end of the trace is all SQLAlchemy's."""
    file = getattr(getattr(call.action.function, "__code__", None), "co_filename", None)
    own = [frame for frame in traceback.extract_tb(cause.__traceback__) if frame.filename == file]
    return f" (at {file}:{own[-1].lineno})" if own else ""


def _foreign_keys(schema: Schema, call: BoundCall) -> str:
    """SQLite does not say which foreign key failed, so name those that could have."""
    assert call.action.table
    id, arguments = schema.named[call.action.table.name].id, call.arguments.values
    if call.action.operation == "delete":
        links = [k for t in sorted(schema.reach(id)) for k in schema.incoming.get(t, ())]
        links = [link for link in links if link.on_delete == "refuse"]
    else:
        given = (arguments.get("set") or arguments.get("values") or {}).keys()
        links = [link for link in schema.outgoing.get(id, ()) if given & {*link.columns}]
        if call.action.operation == "update":
            links += [link for link in schema.incoming.get(id, ()) if given & {*link.referred}]
    names = [f"{link.child} ({', '.join(link.columns)}) to {link.parent}" for link in links]
    return f" It is the key from {' or from '.join(names)}." if names else ""
