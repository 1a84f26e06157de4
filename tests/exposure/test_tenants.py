"""Any tenant but the default reaches only tables that are scoped or shared."""

from sqlalchemy import text

from sayso import Context, Ref
from tests.support.shop import Entry, call

WHERE = [{"column": "id", "op": "eq", "value": 1}]


def test_a_tenant_is_refused_a_table_that_is_neither_scoped_nor_shared(shop):
    shop.sql("CREATE TABLE note (id INTEGER PRIMARY KEY, tenant_id INTEGER)")
    shop.sql("INSERT INTO note VALUES (1, 2)")
    shop.sql("INSERT INTO ledger (note) VALUES ('of tenant 2')")
    app = shop.app()
    app.expose("note", operations=["find", "create", "update", "delete"])

    @app.lookup
    def read_entry(ctx: Context, entry: Ref[Entry]) -> str:
        return entry.note

    client = shop.start(app).client(tenant="1")
    for action in (
        call("find_note"),
        call("create_note", values={"id": 2}),
        call("update_note", where=WHERE, set={"tenant_id": 1}),
        call("delete_note", where=WHERE),
        call("read_entry", entry=1),
    ):
        error = client.ask(actions=[action]).error
        assert error.code == "denied"
        assert "tenant_column = " in error.message
        assert "shared = true" in error.message

    assert len(client.ask(actions=[call("find_orders")]).result.records) == 5
    assert app.client().ask(actions=[call("find_note")]).result.records[0]["tenant_id"] == 2


def test_a_cascade_cannot_reach_such_a_table_either(shop):
    shop.sql(
        "CREATE TABLE note (id INTEGER PRIMARY KEY, "
        "customer_id INTEGER REFERENCES customer ON DELETE CASCADE)"
    )
    shop.sql("INSERT INTO note VALUES (1, 1)")
    app = shop.app()
    app.expose("note")
    run = shop.start(app).client(tenant="1").ask(actions=[call("delete_customer", where=WHERE)])
    assert "cannot reach note" in run.error.message


def test_a_tenants_action_may_only_add_rows_to_a_table_that_is_not_exposed(shop):
    shop.sql("CREATE TABLE note (id INTEGER PRIMARY KEY, org INTEGER)")
    shop.sql("CREATE TABLE draft (id INTEGER PRIMARY KEY, org INTEGER, body TEXT)")
    shop.sql("INSERT INTO draft VALUES (1, NULL, 'theirs')")
    app = shop.app()
    app.expose("note", tenant_column="org")

    @app.action(preview=True)
    def write(ctx: Context, sql: str) -> None:
        """Run a statement."""
        ctx.db.execute(text(sql))

    client = shop.start(app).client(tenant="1")
    for sql in (
        "DELETE FROM draft",
        "UPDATE draft SET body = 'mine'",
        "INSERT INTO draft (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET body = 'mine'",
        "INSERT INTO draft VALUES (2, 2, 'planted')",
    ):
        run = client.ask(actions=[call("write", sql=sql)])
        assert "a new [tables.draft]" in run.error.message
        assert "theirs" not in run.model_dump_json()

    own = ("INSERT INTO draft VALUES (2, 1, 'a')", "UPDATE draft SET body = 'b' WHERE id = 2")
    run = client.wait(client.approve(client.ask(actions=[call("write", sql=s) for s in own])))
    assert client.wait(client.approve(client.wait(client.undo(run)))).state == "executed"
    assert app.client().ask(actions=[call("write", sql="DELETE FROM draft")]).state == "parked"


def test_an_action_with_no_preview_cannot_write_to_an_exposed_table_that_is_closed(shop):
    for name in ("note", "draft"):
        shop.sql(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, body TEXT)")
        shop.sql(f"INSERT INTO {name} VALUES (1, 'theirs')")
    app = shop.app()
    app.expose("note")

    @app.action
    def clear(ctx: Context, table: str) -> None:
        """Empty a table."""
        ctx.db.execute(text(f"DELETE FROM {table}"))

    def cleared(client, table):
        return client.wait(client.approve(client.ask(actions=[call("clear", table=table)])))

    client = shop.start(app).client(tenant="1")
    assert "cannot reach note" in cleared(client, "note").error.message
    assert shop.sql("SELECT body FROM note") == [("theirs",)]
    # A table that nobody exposed is the business of the app's own code.
    assert cleared(client, "draft").state == cleared(app.client(), "note").state == "executed"
