"""A model reads every table's tools on each call, so they must stay small."""

import pytest
import sqlalchemy as sa

from sayso_core import exact_json
from sayso_workers.providers.tools.schemas import Schema

# These are the characters that Chinook's tools took in 0.1.0.
ALL_BEFORE, FINDS_BEFORE, STRICT_BEFORE = 31_863, 8_842, 43_012


def size(actions, form=lambda parameters: parameters):
    return sum(len(exact_json.dumps([a.name, a.description, form(a.parameters)])) for a in actions)


@pytest.mark.parametrize("backend", ["embedded"])
def test_chinooks_tools_are_at_most_a_quarter_larger_than_in_the_first_release(bench, shared_data):
    script = (shared_data / "chinook/sqlite.sql").read_text("utf-8-sig")
    bench.sql(script.partition("INSERT INTO")[0])
    actions = bench.expose(*sa.inspect(bench.database.engine).get_table_names()).actions
    assert len(actions) == 44
    assert size(actions) <= 1.25 * ALL_BEFORE
    assert size(a for a in actions if a.operation == "find") <= 1.25 * FINDS_BEFORE
    assert size(actions, lambda parameters: Schema(parameters).strict()) <= 1.25 * STRICT_BEFORE
