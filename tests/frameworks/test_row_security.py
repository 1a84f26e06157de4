"""Real policies on `app.tenant_id`, under a role that has no rights on Sayso's schemas."""

import json

import pytest
from pydantic import ValidationError
from sqlalchemy import text

from sayso import App, Context, DatabaseOptions, Limits, Ref, SaysoError, from_toml
from sayso.cli.setup import doctor
from tests.support.shop import QUICK, Order, Script, call

on_postgres = pytest.mark.parametrize("backend", ["fleet"])

SCHEMA = """
CREATE TABLE folder (id serial PRIMARY KEY, tenant text NOT NULL, name text);
CREATE TABLE note (id serial PRIMARY KEY, folder_id int REFERENCES folder ON DELETE CASCADE,
                   body text);
CREATE TABLE history (id serial PRIMARY KEY, who text, run text, role text);
INSERT INTO folder (tenant, name) VALUES ('acme', 'Plans'), ('bolt', 'Theirs');
INSERT INTO note (folder_id, body) VALUES (1, 'ours'), (2, 'theirs');
CREATE FUNCTION tenant() RETURNS text LANGUAGE sql AS $$ SELECT current_setting('app.tenant_id') $$;
ALTER TABLE folder ENABLE ROW LEVEL SECURITY;
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON folder USING (tenant = tenant());
CREATE POLICY own ON note USING (folder_id IN (SELECT id FROM folder));
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO history (who, run, role)
    VALUES (current_setting('sayso.requester'), current_setting('sayso.run_id'), current_user);
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER audit AFTER UPDATE ON note INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION audit();
CREATE ROLE {role};
GRANT SELECT, INSERT, UPDATE, DELETE ON folder, note, history, orders TO {role};
GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {role};
"""
TENANT = {"app.tenant_id": "{tenant}"}
ALL = ["find", "create", "update", "delete"]


@pytest.fixture
def role(shop):
    name = f"{shop.engine.url.database}_member"
    with shop.engine.begin() as connection:
        connection.exec_driver_sql(SCHEMA.format(role=name))
    return name


def notes_app(shop, provider=None, **database):
    app = App(
        database_url=shop.database_url,
        redis_url=shop.redis_url,
        limits=Limits(**QUICK),
        database=DatabaseOptions(**database),
        provider=provider,
    )
    app.expose("folder", operations=ALL)
    app.expose("note", operations=ALL)
    app.expose("history", shared=True)
    shop.apps.append(app)
    return app


def bodies(client):
    run = client.ask(actions=[call("find_note", where=[])])
    assert run.state == "answered", run.error
    return [record["body"] for record in run.result.records]


def rewrite(id):
    where = [{"column": "id", "op": "eq", "value": id}]
    return call("update_note", where=where, set={"body": "new"})


def commit(client, run):
    assert run.state == "parked", run.error
    run = client.wait(client.approve(run))
    assert run.state == "executed", (run.error, run.review)
    return run


@on_postgres
@pytest.mark.parametrize("pooled", [False, True])
def test_policies_hold_from_the_find_to_the_undo(shop, role, pooled, request):
    owners = notes_app(shop)
    if pooled:
        pooler = request.getfixturevalue("pgbouncer")
        shop.go_through(pooler)
        shop.sql(f"GRANT {role} TO {pooler.ROLE}")
    owners.migrate()
    app = shop.start(notes_app(shop, settings=TENANT, role=role))
    ana, bo = app.client("ana", tenant="acme"), app.client("bo", tenant="bolt")
    assert (bodies(ana), bodies(bo)) == (["ours"], ["theirs"])
    assert ana.ask(actions=[rewrite(2)]).state != "parked"

    run = ana.ask(actions=[rewrite(1)])
    change = run.review.changes[0]
    assert [each.label for each in change.references] == ["Plans"]
    assert ana.whole_row(run, change.id).values["body"] == "ours"
    run = commit(ana, run)
    assert shop.sql("SELECT who, run, role FROM history") == [("ana", run.id, role)]
    commit(ana, ana.wait(ana.undo(run)))
    assert bodies(ana) == ["ours"]

    everything = [{"column": "id", "op": "gt", "value": 0}]
    run = ana.ask(actions=[call("delete_folder", where=everything)])
    assert [change.table for change in run.review.changes] == ["folder", "note"]
    commit(ana, run)
    assert shop.sql("SELECT body FROM note") == [("theirs",)]
    with app.runtime.store.database.reading() as connection:
        left = text("SELECT current_setting('role'), current_setting('app.tenant_id', true)")
        assert connection.execute(left).one() in [("none", ""), ("none", None)]


@on_postgres
def test_the_apps_own_code_runs_under_the_role(shop, role):
    model = Script(call("blank"))
    app = notes_app(shop, model, settings=TENANT, role=role)

    @app.context
    def visible(ctx: Context) -> list[str]:
        return ctx.db.scalars(text("SELECT body FROM note")).all()

    @app.action
    def blank(ctx: Context) -> None:
        ctx.db.execute(text("UPDATE note SET body = ''"))

    client = shop.start(app).client("ana", tenant="acme")
    commit(client, client.ask("blank my notes"))
    assert model.prompts[0].context == 'visible: ["ours"]'
    assert shop.sql("SELECT body FROM note ORDER BY id") == [("",), ("theirs",)]
    assert shop.sql("SELECT role FROM history") == [(role,)]  # from the deferred trigger


@on_postgres
def test_a_hook_can_choose_the_role_and_the_settings(shop, role):
    app = notes_app(shop)
    app.contributions.exposures.clear()
    app.expose("note", operations=ALL, shared=True)

    @app.on_transaction
    def sign_in(ctx: Context) -> None:
        ctx.db.execute(text("SELECT set_config('app.tenant_id', :id, true)"), {"id": ctx.tenant})
        ctx.db.execute(text(f"SET LOCAL ROLE {role}"))

    client = shop.start(app).client(tenant="bolt")
    assert bodies(client) == ["theirs"]
    commit(client, client.ask(actions=[rewrite(2)]))
    assert shop.sql("SELECT role FROM history") == [(role,)]


@on_postgres
def test_a_hook_cannot_move_to_another_schema(shop):
    app = shop.app()
    app.on_transaction(lambda ctx: ctx.db.execute(text("SET LOCAL search_path = acme, public")))
    run = shop.start(app).client().ask(actions=[call("find_orders", where=[])])
    assert "changed search_path" in run.error.message


def test_a_hook_cannot_write(shop):
    app = shop.app()

    @app.on_transaction
    def log_access(ctx: Context) -> None:
        ctx.db.execute(text("INSERT INTO ledger (note) VALUES ('unseen')"))

    client = shop.start(app).client()
    run = client.wait(client.approve(client.ask(actions=[call("record")])))
    assert run.error.message.startswith("log_access")
    assert shop.ledger() == []


@on_postgres
def test_a_policy_opens_a_table_to_tenants_only_where_it_tells_them_apart(shop, role):
    owner = shop.start(notes_app(shop, settings=TENANT))  # Policies do not hold for the owner.
    constant = shop.start(notes_app(shop, settings={"app.tenant_id": "acme"}, role=role), False)
    find = call("find_note", where=[])
    assert owner.client(tenant="bolt").ask(actions=[find]).error.code == "denied"
    owner.close()
    constant.close()
    assert shop.start(constant).client(tenant="bolt").ask(actions=[find]).error.code == "denied"


@on_postgres
def test_who_asked_is_set_with_nothing_configured(shop, role):
    app = shop.app()

    @app.action(preview=True)
    def sign(ctx: Context, order: Ref[Order]) -> None:
        ctx.db.execute(text("UPDATE note SET body = 'signed' WHERE id = 1"))

    client = shop.start(app).client("o'neil %s")
    run = commit(client, client.ask(actions=[call("sign", order=1)]))
    assert shop.sql("SELECT who, run FROM history") == [("o'neil %s", run.id)]


@on_postgres
def test_doctor_names_the_setting_the_role_and_the_grant(shop, role):
    def said(**database):
        findings = doctor._database(notes_app(shop, **database))
        return " ".join(each.message for each in findings if each.status != "ok")

    notes_app(shop).migrate()
    assert "Row security on folder, note reads app.tenant_id" in said(role=role)
    assert "does not hold for Sayso's role" in said(settings=TENANT)
    assert said(settings=TENANT, role=role) == ""
    assert 'role "nobody" does not exist' in said(role="nobody")
    shop.sql(f"REVOKE DELETE ON note FROM {role}")
    assert f"GRANT DELETE ON note TO {role};" in said(settings=TENANT, role=role)


def test_a_name_stays_text_inside_json():
    options = DatabaseOptions(settings={"request.jwt.claims": '{"sub": "{requester}"}'})
    name = 'a", "role": "admin {tenant}\\'
    assert json.loads(options.settings_for("acme", name)["request.jwt.claims"]) == {"sub": name}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"settings": {"app.id": "{tennant}"}}, "Did you mean"),
        ({"settings": {"Search_Path": "{tenant}"}}, "in the URL"),
        ({"settings": {"sayso.capture": "off"}}, "Sayso sets it"),
        ({"settings": {"app.claims": '{"sub": {requester}}'}}, "in quotes"),
        ({"role": "{tenant}"}, "on_transaction"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(given, words):
    with pytest.raises(ValidationError, match=words):
        DatabaseOptions(**given)


def test_toml_takes_a_dotted_name_without_quotes_and_sqlite_refuses_it(tmp_path):
    (tmp_path / "sayso.toml").write_text('[database]\nsettings = { app.tenant_id = "{tenant}" }')
    app = from_toml(tmp_path / "sayso.toml", database_url=f"sqlite:///{tmp_path}/shop.db")
    assert app.database.settings == TENANT
    with pytest.raises(SaysoError, match="SQLite has no settings"):
        app.start()
