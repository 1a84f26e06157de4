import enum
import os
import uuid
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from sayso_core.actions.refs import Ref
from sayso_core.errors import Code, Stale
from sayso_core.review.changes import GENERATED
from tests.tables.harness import (
    Bench,
    brief,
    call,
    counts,
    create,
    delete,
    fails,
    having,
    table,
    update,
    where,
)


def ids(bench, name, condition):
    return [row["id"] for row in bench.find(name, condition)]


@pytest.mark.parametrize("name", ["Order Details", "select", 'a"b', "50% :off", "größe?"])
def test_odd_names_work_for_tables_and_columns(bench, name):
    quoted = '"' + name.replace('"', '""') + '"'
    bench.sql(
        f'CREATE TABLE {quoted} ("Group" TEXT, "from" INTEGER, {quoted} TEXT,'
        ' PRIMARY KEY ("from", "Group"));'
        f"INSERT INTO {quoted} VALUES ('x', 1, 'old'), ('y', 1, 'old'), ('y', 2, NULL);"
        f"CREATE TABLE child (id INTEGER PRIMARY KEY, a INTEGER, b TEXT,"
        f" FOREIGN KEY (a, b) REFERENCES {quoted} ON DELETE CASCADE);"
        "INSERT INTO child VALUES (1, 2, 'y')"
    )
    bench.expose(name)
    assert len(bench.find(name, where(**{name: "old"}), order_by=name)) == 2
    preview = bench.round_trip(
        update(name, where(**{"from": 1}), **{name: "new"}),
        delete(name, having(name, "is_null")),
        create(name, **{"group": "z", "from": 3, name: "'; --"}),
    )
    assert preview.changes[0].key == {"from": 1, "Group": "x"}
    assert counts(preview) == [("child", "delete", 1, "cascade")]


def test_views_and_tables_without_a_key_are_find_only_and_say_so(bench):
    bench.sql(
        "CREATE TABLE log (n INTEGER); INSERT INTO log VALUES (5), (30);"
        "CREATE VIEW doubled AS SELECT n AS id, n * 2 AS twice FROM log"
    )
    tables = bench.expose("log", "doubled")
    assert [action.name for action in tables.actions] == ["find_log", "find_doubled"]
    assert tables.notices == [
        "log has no primary key, so it is find only.",
        "doubled is a view, so it is find only.",
    ]
    assert ids(bench, "doubled", having("twice", "gt", "20")) == [30]
    assert ids(bench, "doubled", where(twice="10")) == [5]


def test_a_cascade_into_a_table_without_a_key_is_counted_and_undone(bench):
    bench.sql(
        "CREATE TABLE post (id INTEGER PRIMARY KEY); INSERT INTO post VALUES (1), (2);"
        "CREATE TABLE tag (post INTEGER"
        " REFERENCES post ON DELETE CASCADE ON UPDATE CASCADE, word TEXT);"
        "INSERT INTO tag VALUES (1, 'a'), (1, 'a'), (2, 'b')"
    )
    bench.expose("post")
    assert counts(bench.round_trip(delete("post", where(id=1)))) == [
        ("tag", "delete", 2, "cascade")
    ]
    assert counts(bench.round_trip(update("post", where(id=1), id=7))) == [
        ("tag", "update", 2, "cascade")
    ]


def test_self_references_cascade_to_any_depth_and_come_back_in_order(bench):
    bench.sql(
        "CREATE TABLE node (id INTEGER PRIMARY KEY, up INTEGER"
        " REFERENCES NODE (ID) ON DELETE CASCADE,"
        " twin INTEGER REFERENCES node ON DELETE SET NULL);"
        "INSERT INTO node VALUES (9, 9, NULL), (5, 9, NULL), (3, 5, 5), (7, 3, NULL), (1, NULL, 7)"
    )
    bench.expose("node")
    preview = bench.round_trip(delete("node", where(id=9)))
    assert [(c.op, c.key["id"], c.cause) for c in preview.changes] == [
        ("delete", 9, None),
        ("delete", 5, "c1"),
        ("delete", 3, "c2"),
        ("delete", 7, "c3"),
        ("update", 1, "c4"),
    ]
    assert len(bench.round_trip(delete("node", having("id", "gt", 0))).changes) == 5


def test_rows_that_refer_to_each_other_come_back(bench):
    bench.sql(
        "CREATE TABLE person (id INTEGER PRIMARY KEY, partner INTEGER"
        " REFERENCES person ON DELETE CASCADE);"
        "INSERT INTO person VALUES (1, NULL), (2, 1); UPDATE person SET partner = 2 WHERE id = 1"
    )
    bench.expose("person")
    assert len(bench.round_trip(delete("person", where(id=1))).changes) == 2


def test_text_filters_take_wildcards_literally_and_tell_null_from_empty(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT); INSERT INTO t VALUES"
        " (1, '50%'), (2, '50x'), (3, 'a_b'), (4, ''), (5, NULL), (6, 'ÉCOLE [*]\\'), (7, 'a.b?')"
    )
    bench.expose("t")
    for text, expected in {
        "%": [1],
        "_": [3],
        "école": [6],
        "[*]\\": [6],
        ".": [7],
        "?": [7],
        "^": [],
    }.items():
        assert ids(bench, "t", having("s", "contains", text)) == expected
    assert ids(bench, "t", having("s", "starts_with", "A")) == [3, 7]
    assert (ids(bench, "t", where(s="")), ids(bench, "t", having("s", "is_null"))) == ([4], [5])
    assert ids(bench, "t", having("s", "ne", "")) == [1, 2, 3, 5, 6, 7]
    assert bench.round_trip(update("t", where(id=4), s=None)).changes[0].after == {"s": None}


def test_numbers_do_not_drift(bench):
    bench.sql(
        "CREATE TABLE t (id BIGINT PRIMARY KEY, r REAL, d DOUBLE PRECISION, n NUMERIC(12,2));"
        "INSERT INTO t VALUES (9007199254740993, 0.1, 0.30000000000000004, 0.1)"
    )
    bench.expose("t")
    row = {"id": 2**53 + 1, "r": 0.1, "d": 0.1 + 0.2, "n": "0.10"}
    assert bench.find("t", where(**row)) == bench.find("t", having("r", "in", [0.1, 2])) == [row]
    assert bench.rehearse(update("t", where(r=0.1), r=0.1, n=0.1)).changes == ()
    bench.round_trip(update("t", where(n=0.1), r=0.7, n="19.99"), delete("t", where(r=0.7)))


def test_a_bare_date_stands_for_its_whole_day(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, at TIMESTAMP); INSERT INTO t VALUES"
        " (1, '2025-03-01 00:00:00'), (2, '2025-03-01T23:59:59.5'), (3, '2025-03-02')"
    )
    bench.expose("t")
    for op, expected in {"eq": [1, 2], "le": [1, 2], "gt": [3], "lt": [], "ne": [3]}.items():
        assert ids(bench, "t", having("at", op, "1 March 2025")) == expected
    assert ids(bench, "t", having("at", "in", ["2025-03-02 00:00", *["2020-01-01"] * 999])) == [3]


def test_json_bytes_booleans_and_unknown_types(bench):
    blob = "BYTEA" if bench.is_postgres else "BLOB"
    bench.sql(
        f"CREATE TABLE t (id {blob} PRIMARY KEY, j JSON, ok BOOLEAN, place POINT,"
        " at TIME, day DATE);"
    )
    assert bench.expose("t").notices == []
    row = {
        "id": "AP8=",
        "j": {"a": [1, None, "é"]},
        "ok": True,
        "at": "14:30:00",
        "day": "2025-03-31",
    }
    bench.run(create("t", **row | {"ok": "Yes", "at": "2:30 pm", "day": "31.3.2025"}))
    bench.sql("UPDATE t SET place = '(1,2)'")
    assert bench.find("t", where(**row, place="(1,2)")) == [row | {"place": "(1,2)"}]
    bench.round_trip(
        update("t", where(id="\\x00ff"), j="[1]", ok=False), delete("t", where(ok="no"))
    )
    bench.rehearse(delete("t", where(ok=True)))
    bench.sql("UPDATE t SET place = '(3,4)'")
    with pytest.raises(Stale):
        bench.commit()


def test_computed_columns_are_shown_but_not_written(bench):
    bench.sql(
        "CREATE TABLE t (id SERIAL PRIMARY KEY, n INTEGER, twice INTEGER"
        " GENERATED ALWAYS AS (n * 2) STORED)"
    )
    bench.expose("t")
    bench.run(create("t", n=2))
    assert bench.preview.changes[0].after == {"id": GENERATED, "n": 2, "twice": 4}
    preview = bench.round_trip(update("t", where(n=2), n=3), delete("t", where(twice=6)))
    assert preview.changes[0].after == {"n": 3, "twice": 6}
    with fails(Code.INVALID_ARGUMENTS, "generated"):
        bench.bind(update("t", where(n=2), twice=1))


def test_a_stamping_trigger_shows_as_generated_and_does_not_prevent_undo(shop):
    shop.stamp("orders", "touched")

    @shop.action
    def look(ctx):
        ctx.db.execute(sa.text("SELECT 1"))

    # On SQLite, some rehearsals are quick enough to stamp the same millisecond twice.
    for _ in range(40):
        applied = shop.run(
            call("look"),
            update("orders", where(customer_id=1), total=1),
            update("orders", where(id=1), total=2),
        )
        assert (shop.preview.changes[0].after, applied.tallies) == (
            {"total": "1.00", "touched": GENERATED},
            (),
        )
        shop.undo(applied)
        assert shop.find("orders")[0]["total"] == "10.00"
    shop.run(update("orders", where(id=1), touched="2020-01-01"), delete("orders", where(id=1)))


def test_what_a_trigger_writes_elsewhere_is_shown_and_compared(shop):
    shop.trigger(
        "tell",
        "AFTER UPDATE ON customer",
        "UPDATE orders SET status = 'seen' WHERE customer_id = NEW.id",
    )
    preview = shop.rehearse(update("customer", where(id=1), visits=1))
    assert [(c.table, c.after, c.cause) for c in preview.changes[1:]] == [
        ("orders", {"status": "seen"}, "c1")
    ] * 2
    shop.sql("INSERT INTO orders (customer_id, total) VALUES (1, 1)")
    with pytest.raises(Stale, match="now also updates orders 5"):
        shop.commit()
    shop.round_trip(
        update("customer", where(id=1), visits=1), update("orders", where(id=1), total=5)
    )
    shop.rehearse(update("customer", where(id=2), visits=1), update("orders", where(id=3), total=5))
    shop.sql("UPDATE orders SET code = 'x'")
    with pytest.raises(Stale, match="orders 3 has changed: code"):
        shop.commit()


def test_deferred_constraints_fire_in_the_rehearsal_at_the_end_of_the_batch(bench):
    bench.sql(
        "CREATE TABLE a (id INTEGER PRIMARY KEY);"
        "CREATE TABLE b (id INTEGER PRIMARY KEY, a INTEGER REFERENCES a"
        " DEFERRABLE INITIALLY DEFERRED)"
    )
    bench.expose("a", "b")
    with fails(Code.CONSTRAINT_VIOLATED, "foreign key"):
        bench.rehearse(create("b", id=1, a=1))
    bench.run(create("b", id=1, a=1), create("a", id=1))
    with fails(Code.CONSTRAINT_VIOLATED, "foreign key"):
        bench.rehearse(delete("a", where(id=1)))


@pytest.mark.parametrize("backend", ["embedded"])
def test_sqlite_rows_that_break_their_declared_types_still_work(bench):
    bench.sql(
        "CREATE TABLE t (id TEXT PRIMARY KEY, n INTEGER, at DATETIME, d DECIMAL(5,2), j JSON, x);"
        "INSERT INTO t VALUES ('a', 'many', 17, 9e999, '{', x'00'), (NULL, 1, 1, 1, 1, 1)"
    )
    bench.expose("t")
    assert bench.find("t", where(id="a"))[0] == {
        "id": "a",
        "n": "many",
        "at": 17,
        "d": "inf",
        "j": "{",
        "x": "AA==",
    }
    bench.round_trip(delete("t", where(id="a")))
    with fails(Code.REFUSED, "null or repeated key"):
        bench.rehearse(delete("t", where(n=1)))


def test_postgres_types(postgres):
    postgres.sql(
        """
        CREATE SCHEMA "Sales"; CREATE TYPE mood AS ENUM ('so so', 'Happy');
        CREATE DOMAIN year AS int NOT NULL DEFAULT 2000 CONSTRAINT modern CHECK (VALUE > 1900);
        CREATE TABLE "Sales".t (
            id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, mood mood, year year, tags text[],
            moods mood[], grid int[][], at timestamptz, span interval,
            u uuid DEFAULT gen_random_uuid(),
            j jsonb, code char(4), address inet, words tsvector, n numeric, cash money);
        INSERT INTO "Sales".t (at, j, n, words, cash, grid)
        VALUES ('infinity', 'null', 'NaN', 'a b', 5, '[0:0]={1}')
        """
    )
    with fails(Code.MISCONFIGURED, "Did you mean 'Sales.t'"):
        postgres.expose("t")
    assert postgres.expose("sales.t").notices == []
    tags = ["a,b", 'q"\\', "NULL", None, ""]
    given = {
        "tags": tags,
        "grid": [[1, 2], [3, None]],
        "span": "1 mon 2 days",
        "j": {"a": 1},
        "code": "ab",
    }
    postgres.run(
        create("sales.t", **given, mood="SO_SO", moods=["happy"], at="2025-03-01T14:00+02:00")
    )
    (row,) = postgres.find("sales.t", where(**given) + having("tags", "contains", "a,b"))
    assert row == row | given | {"mood": "so so", "moods": ["Happy"], "year": 2000}
    assert row["at"] == "2025-03-01T12:00:00+00:00"
    with fails(Code.CONSTRAINT_VIOLATED, "modern"):
        postgres.rehearse(update("sales.t", where(id=1), year=5))
    with fails(Code.INVALID_ARGUMENTS, "so so, Happy"):
        postgres.bind(update("sales.t", where(id=1), mood="sad"))
    everything = 'SELECT t::text FROM "Sales".t t ORDER BY id'
    before = postgres.rows(everything)
    postgres.undo(postgres.run(delete("sales.t", having("id", "gt", 0))))
    assert postgres.rows(everything) == before


def test_workers_in_different_time_zones_agree(postgres):
    postgres.sql(
        "CREATE TABLE t (id int PRIMARY KEY, at timestamptz); INSERT INTO t VALUES (1, now())"
    )
    postgres.expose("t")
    postgres.rehearse(update("t", where(id=1), at="2025-03-01 12:00"))
    postgres.sql(f"ALTER DATABASE {postgres.database.url.database} SET timezone = 'Asia/Tokyo'")
    postgres.database.close()
    assert postgres.commit().changes[0].after == {"at": "2025-03-01T12:00:00+00:00"}


def test_partitioned_tables(postgres):
    postgres.sql(
        """
        CREATE TABLE shop (id int PRIMARY KEY); INSERT INTO shop VALUES (1);
        CREATE TABLE sale (id serial, year int, shop int REFERENCES shop ON DELETE CASCADE,
                           pin text, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
        CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN (1);
        CREATE TABLE sale_2 PARTITION OF sale FOR VALUES IN (2);
        INSERT INTO sale (year, shop, pin) VALUES (1, 1, 'PIN-1'), (2, 1, 'PIN-2')
        """
    )
    postgres.trigger("idle", "BEFORE UPDATE ON sale_1", "NULL")

    @postgres.action
    def direct(ctx):
        ctx.db.execute(sa.table("sale_2").delete())

    postgres.expose("shop", table("sale", hide=["pin"]))
    preview = postgres.round_trip(update("sale", where(id=1), year=2), create("sale", year=1))
    assert (len(preview.changes), preview.tallies) == (2, ())
    assert len(postgres.round_trip(delete("shop", where(id=1))).changes) == 3
    assert "PIN-" not in postgres.round_trip(call("direct")).model_dump_json()
    assert list(postgres.survey()) == ["sale", "shop"]


def test_inherited_tables_whose_keys_can_repeat(postgres):
    postgres.sql(
        """
        CREATE TABLE city (id int PRIMARY KEY, name text);
        CREATE TABLE capital (land text) INHERITS (city);
        INSERT INTO city VALUES (1, 'Lyon');
        INSERT INTO capital VALUES (1, 'Paris', 'fr'), (2, 'Rome', 'it')
        """
    )
    postgres.expose("city")
    assert brief(postgres.round_trip(update("city", where(id=2), name="Roma"))) == [
        ("update", "city", 2)
    ]
    with fails(Code.REFUSED, "repeated key"):
        postgres.rehearse(delete("city", where(name="Lyon")))
    assert "inherit" in postgres.run(delete("city", where(id=2))).irreversible


class Salted(sa.TypeDecorator):
    impl, cache_ok = sa.Text, True

    def process_bind_param(self, value, dialect):
        return value and os.urandom(4).hex() + value[::-1]

    def process_result_value(self, value, dialect):
        return value and value[8:][::-1]


class Base(DeclarativeBase):
    pass


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Pet(Base):
    __tablename__ = "pet"
    id: Mapped[uuid.UUID] = mapped_column(primary_key=True, default=uuid.uuid4)
    kind: Mapped[str] = mapped_column(default="pet")
    size: Mapped[Size] = mapped_column(default=Size.SMALL)
    chip: Mapped[str | None] = mapped_column(Salted)
    seen: Mapped[datetime | None] = mapped_column(sa.DateTime(timezone=True))
    extra: Mapped[dict | None] = mapped_column(sa.JSON)
    __mapper_args__ = {"polymorphic_on": "kind", "polymorphic_identity": "pet"}  # noqa: RUF012


class Dog(Pet):
    __tablename__ = "dog"
    id: Mapped[uuid.UUID] = mapped_column(sa.ForeignKey("pet.id"), primary_key=True)
    tricks: Mapped[int]
    __mapper_args__ = {"polymorphic_identity": "dog"}  # noqa: RUF012


def test_the_apps_own_types_decide_how_values_are_stored(bench):
    Base.metadata.create_all(bench.database.engine)
    bench.expose(Pet)
    key = (
        bench.run(create("pet", size="large", chip="abc", seen="2025-03-01 12:00", extra={"a": 1}))
        .changes[0]
        .key
    )
    assert bench.preview.changes[0].after["chip"] == "abc"
    with sa.orm.Session(bench.database.engine) as session:
        pet = session.get(Pet, uuid.UUID(key["id"]))
        assert (pet.size, pet.chip, pet.extra) == (Size.LARGE, "abc", {"a": 1})
        assert pet.seen.replace(tzinfo=UTC) == datetime(2025, 3, 1, 12, tzinfo=UTC)
    bench.round_trip(
        update("pet", where(**key, size="LARGE", seen="2025-03-01"), chip="xyz", extra=None)
    )


def test_a_class_that_maps_two_tables(bench):
    @bench.action
    def adopt(ctx):
        ctx.db.add(Dog(tricks=0))
        ctx.db.execute(sa.insert(Dog), [{"id": ctx.uuid(), "tricks": 1}])

    @bench.action
    def train(ctx, dog: Ref[Dog]):
        dog.tricks, dog.size = 5, Size.LARGE

    Base.metadata.create_all(bench.database.engine)
    bench.identity["tenant"] = "default"
    bench.expose(Pet)
    applied = bench.run(call("adopt"))
    assert (sorted(c.table for c in applied.changes), applied.tallies) == (
        ["dog", "dog", "pet", "pet"],
        (),
    )
    preview = bench.round_trip(call("train", dog=applied.changes[0].key["id"]))
    assert [change.after for change in preview.changes] == [{"size": "LARGE"}, {"tricks": 5}]


def test_chinook(bench, shared_data):
    script = (
        shared_data / "chinook" / ("postgres.sql" if bench.is_postgres else "sqlite.sql")
    ).read_text("utf-8-sig")
    bench.sql(
        script.split("\\c chinook_serial;")[1] if bench.is_postgres else f"BEGIN; {script}; COMMIT"
    )
    described = [each.shape for each in bench.survey().values()]
    assert (len(described), bench.expose(*(each.name for each in described)).notices) == (11, [])
    for each in described:
        (row,) = bench.find(each.name, limit=1)
        whole = where(**{name: value for name, value in row.items() if value is not None})
        assert bench.find(each.name, whole) == [row]
    customer, entry = described[2], described[9]
    preview = bench.round_trip(
        update(customer.name, where(**{customer.key[0]: 5}), email="a@b.example"),
        delete(entry.name, where(**{entry.key[1]: 1})),
    )
    assert (preview.changes[0].label, len(preview.changes)) == ("František Wichterlová", 4)
    with fails(Code.CONSTRAINT_VIOLATED, "nvoice"):
        bench.rehearse(delete(customer.name, where(**{customer.key[0]: 5})))


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_table_action_never_replaces_a_row_unseen(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT UNIQUE ON CONFLICT REPLACE);"
        "INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )
    bench.expose("t")
    for clash in (create("t", code="a"), update("t", where(id=2), code="a")):
        with fails(Code.CONSTRAINT_VIOLATED, "code"):
            bench.rehearse(clash)


def test_a_write_that_a_trigger_skips_fails_with_the_cause(shop):
    body = "RETURN NULL" if shop.is_postgres else "SELECT RAISE(IGNORE)"
    shop.trigger("keep", "BEFORE DELETE ON customer", body)
    with fails(Code.REFUSED, "trigger", "drops the write"):
        shop.rehearse(delete("customer", where(id=1)))


def test_a_deferred_triggers_writes_are_counted(postgres):
    postgres.sql(
        """
        CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE log (id int);
        CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN INSERT INTO log VALUES (NEW.id); RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER tell AFTER INSERT ON t INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION tell()
        """
    )
    postgres.expose("t")
    assert counts(postgres.run(create("t", id=1))) == [("log", "create", 1, "unexposed")]


def test_a_role_with_few_grants_can_create_and_delete(postgres):
    role = f"{postgres.database.url.database}_role"
    postgres.sql(
        f"CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE private (id int);"
        f"CREATE ROLE {role} LOGIN; GRANT SELECT, INSERT, DELETE ON t TO {role}"
    )
    limited = Bench(postgres.database.url.set(username=role))
    limited.expose("t")
    limited.run(create("t", id=1))
    assert brief(limited.run(delete("t", where(id=1)))) == [("delete", "t", 1)]
    limited.database.close()


@pytest.mark.parametrize("backend", ["embedded"])
def test_sqlite_collations_virtual_tables_and_broken_views(bench):
    bench.sql(
        """
        CREATE TABLE word (text TEXT PRIMARY KEY COLLATE NOCASE) WITHOUT ROWID;
        CREATE TABLE use (id INTEGER PRIMARY KEY, word TEXT REFERENCES word ON DELETE CASCADE);
        INSERT INTO word VALUES ('A'), ('B'); INSERT INTO use VALUES (1, 'b');
        """
    )
    bench.expose("word", "use")
    preview = bench.round_trip(delete("word", having("text", "not_null")))
    assert preview.changes[2].cause == "c2"
    bench.sql(
        """
        CREATE VIRTUAL TABLE search USING fts5(body);
        CREATE TABLE gone (x); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone
        """
    )
    problems = {name: each.problem for name, each in bench.survey().items()}
    assert problems == {"broken": "no such table: main.gone", "search": "", "use": "", "word": ""}
    with fails(Code.MISCONFIGURED, "broken cannot be read: no such table: main.gone"):
        bench.expose("broken")


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_child_that_only_sqlites_loose_types_match_is_still_shown(bench):
    bench.sql(
        """
        CREATE TABLE a (id INTEGER PRIMARY KEY); INSERT INTO a VALUES (1);
        CREATE TABLE b (id INTEGER PRIMARY KEY, a REFERENCES a ON DELETE CASCADE);
        INSERT INTO b VALUES (1, '1')
        """
    )
    bench.expose("a", "b")
    preview = bench.rehearse(delete("a", where(id=1)))
    assert (brief(preview)[1], preview.changes[1].cause) == (("delete", "b", 1), "c1")
