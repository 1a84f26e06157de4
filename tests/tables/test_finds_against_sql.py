"""Random finds must give what plain SQL gives, when it is written the slow and obvious way."""

import random
from decimal import Decimal

import pytest

from tests.tables.harness import table

SCHEMA = """
CREATE TABLE region (id INTEGER PRIMARY KEY, word TEXT, amount NUMERIC(10,2), n INTEGER);
CREATE TABLE customer (id INTEGER PRIMARY KEY, word TEXT, amount NUMERIC(10,2), n INTEGER,
    region_id INTEGER REFERENCES region, tenant TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, word TEXT, amount NUMERIC(10,2), n INTEGER,
    customer_id INTEGER REFERENCES customer, tenant TEXT);
CREATE TABLE note (id INTEGER, word TEXT, amount NUMERIC(10,2), n INTEGER,
    customer_id INTEGER REFERENCES customer);
CREATE VIEW seen_region AS SELECT * FROM region;
CREATE VIEW seen_customer AS SELECT * FROM customer WHERE tenant = 'acme';
CREATE VIEW seen_orders AS SELECT * FROM orders WHERE tenant = 'acme';
CREATE VIEW seen_note AS SELECT * FROM note;
"""
PARENTS = {"customer": "region", "orders": "customer", "note": "customer"}
SIZES = {"region": 4, "customer": 12, "orders": 30, "note": 15}
VALUES = {"word": ["a", "b", "c"], "amount": [0.1, 0.2, 19.99, -5.05], "n": [1, 2, 2, 7]}
SYMBOLS = {"eq": "=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def fill(bench, rng):
    bench.sql(SCHEMA)
    for name, size in SIZES.items():
        rows = []
        for id in range(1, size + 1):
            row = [id, *(rng.choice([*choices, None]) for choices in VALUES.values())]
            if name in PARENTS:
                row.append(rng.choice([None, *range(1, SIZES[PARENTS[name]])]))
            if name in ("customer", "orders"):
                row.append(rng.choice(["acme", "acme", "acme", "other"]))
            rows.append(repr(tuple(row)).replace("None", "NULL"))
        bench.sql(f"INSERT INTO {name} VALUES {', '.join(rows)}")
    scoped = [table(name, tenant_column="tenant") for name in ("customer", "orders")]
    bench.expose("region", "note", *scoped)


def some_via(rng, name, most):
    via = []
    for _ in range(rng.randint(0, most)):
        name = rng.choice([t for t in SIZES if name == PARENTS.get(t) or t == PARENTS.get(name)])
        via.append(name)
    return via


def joining(near, near_alias, far, far_alias):
    if PARENTS.get(near) == far:
        return f"{near_alias}.{far}_id = {far_alias}.id"
    return f"{far_alias}.{near}_id = {near_alias}.id"


def some_condition(rng, name, alias, depth=0):
    """A condition, and the same in SQL."""
    via = some_via(rng, name, 2 if depth < 2 else 0)
    aliases = [alias, *(f"{alias}_{depth}{place}" for place in range(len(via)))]
    end, last = [name, *via][-1], aliases[-1]
    if depth < 2 and rng.random() < 0.3:
        group, joint = rng.choice([("any", " OR "), ("all", " AND ")])
        parts = [some_condition(rng, end, last, depth + 1) for _ in range(2)]
        condition, sql = {group: [p[0] for p in parts]}, f"({joint.join(p[1] for p in parts)})"
    elif via and rng.random() < 0.2:
        condition, sql = {}, "1 = 1"
    else:
        column, op = rng.choice([*VALUES]), rng.choice([*SYMBOLS, "ne", "in", "is_null"])
        one, other = rng.choices(VALUES[column], k=2)
        value, test = {
            "ne": (one, f"IS DISTINCT FROM {one!r}"),
            "in": ([one, other], f"IN {one, other}"),
            "is_null": (None, "IS NULL"),
        }.get(op) or (one, f"{SYMBOLS[op]} {one!r}")
        condition, sql = {"column": column, "op": op, "value": value}, f"{last}.{column} {test}"
    if not via:
        return condition, sql
    tables = ", ".join(f"seen_{t} AS {a}" for t, a in zip(via, aliases[1:], strict=True))
    links = " AND ".join(map(joining, [name, *via], aliases, via, aliases[1:]))
    none = rng.random() < 0.3
    sql = f"{'NOT ' * none}EXISTS (SELECT 1 FROM {tables} WHERE {links} AND {sql})"
    return condition | {"via": via, "none": none}, sql


def alias_of(via):
    return "_".join(["t", *via])


def outer_joins(name, routes):
    prefixes = {tuple(via[: n + 1]): None for via in routes for n in range(len(via))}
    sql = f"seen_{name} AS t"
    for via in prefixes:
        link = joining([name, *via][-2], alias_of(via[:-1]), via[-1], alias_of(via))
        sql += f" LEFT JOIN seen_{via[-1]} AS {alias_of(via)} ON {link}"
    return sql


def plain(value):
    """Numbers in one form. Money has two places, so nine still tell a drifting sum from a true."""
    if value is None or value in VALUES["word"]:
        return value
    return round(Decimal(str(value)), 9)


def expected_groups(bench, name, where_sql, groups, measures):
    keys = [f"{alias_of(g['via'])}.{g['column']}" for g in groups]
    source = outer_joins(name, [group["via"] for group in groups])
    listing = f"SELECT DISTINCT {', '.join(keys)} FROM {source} WHERE {where_sql}"
    for key in bench.rows(listing) if groups else [()]:
        spelled = ["NULL" if v is None else repr(v) if isinstance(v, str) else v for v in key]
        within = [f"{k} IS NOT DISTINCT FROM {v}" for k, v in zip(keys, spelled, strict=True)]
        row = list(key)
        for measure in measures:
            via, column = measure["via"], measure.get("column", "*")
            source = outer_joins(name, [*(group["via"] for group in groups), via])
            tests = " AND ".join([where_sql, *within])
            ids = f"SELECT {alias_of(via)}.id FROM {source} WHERE {tests}"
            call = f"{measure['op']}({column})".replace("_distinct(", "(DISTINCT ")
            row += bench.rows(f"SELECT {call} FROM {[name, *via][-1]} WHERE id IN ({ids})")[0]
        yield [*map(plain, row)]


def some_measure(rng, name, place):
    op = rng.choice(["count", "count_distinct", "sum", "sum", "avg", "min", "max"])
    column = {} if op == "count" and rng.random() < 0.6 else {"column": rng.choice(["amount", "n"])}
    return {"op": op, **column, "via": some_via(rng, name, 2), "as": f"m{place}"}


@pytest.mark.parametrize("seed", range(2))
def test_conditions_choose_the_rows_that_sql_does(bench, seed):
    rng = random.Random(seed)
    fill(bench, rng)
    sizes = set()
    for _ in range(60):
        name = rng.choice([*SIZES])
        where, sql = zip(*(some_condition(rng, name, "t") for _ in range(rng.randint(1, 2))))  # noqa: B905
        rows = bench.rows(f"SELECT id FROM seen_{name} t WHERE {' AND '.join(sql)} ORDER BY id")
        found = bench.find(name, where, columns=["id"], order_by=["id"])
        assert [(row["id"],) for row in found] == rows, where
        sizes.add(len(rows))
    assert len(sizes) > 8


@pytest.mark.parametrize("seed", range(2))
def test_measures_count_each_row_once_for_each_group(bench, seed):
    rng = random.Random(seed)
    fill(bench, rng)
    for _ in range(40):
        name = rng.choice([*SIZES])
        condition, sql = some_condition(rng, name, "t", 1)
        where, sql = ([condition], sql) if rng.random() < 0.5 else ([], "1 = 1")
        groups = [
            {"column": rng.choice([*VALUES]), "via": some_via(rng, name, 2), "as": f"g{place}"}
            for place in range(rng.choice([0, 1, 1, 2]))
        ]
        measures = [some_measure(rng, name, place) for place in range(rng.randint(1, 3))]
        expected = [*expected_groups(bench, name, sql, groups, measures)]
        arguments = {"group_by": groups, "measures": measures, "order_by": ["-m0"]}
        first = len(groups)
        if rng.random() < 0.4:
            arguments["having"] = [{"column": "m0", "op": "ge", "value": 2}]
            expected = [row for row in expected if row[first] is not None and row[first] >= 2]
        found = [[*map(plain, row.values())] for row in bench.find(name, where, **arguments)]
        assert sorted(found, key=str) == sorted(expected, key=str), (name, where, arguments)
        ordered = [row[first] for row in found if row[first] is not None]
        assert [row[first] for row in found][: len(ordered)] == sorted(ordered, reverse=True)
