import pytest
from pydantic import ValidationError

from sayso import Change, Rule, Step
from sayso_core.review.changes import Preview, Tally


def step(*updates, cascaded=0):
    changes = tuple(
        Change(id=f"c{n}", action="a1", op="update", table="track", key={}, before=old, after=new)
        for n, (old, new) in enumerate(updates)
    )
    tally = Tally(action="a1", table="other", op="delete", count=cascaded, source="cascade")
    preview = Preview(changes=changes, tallies=(tally,) if cascaded else ())
    return Step(
        id="a1",
        name="update_Track",
        aliases=("update_song",),
        arguments={},
        requester="ana",
        tenant="default",
        previewed=True,
        rehearse=lambda: preview,
    )


def price(old, new):
    return {"Price": old}, {"Price": new}


NAME = {"name": "a"}, {"name": "b"}


@pytest.mark.parametrize(
    ("conditions", "hit", "miss"),
    [
        ({"rows_over": 2}, step(NAME, NAME, cascaded=1), step(NAME, NAME)),
        ({"rows_at_most": 1}, step(NAME), step(NAME, cascaded=1)),
        ({"columns": "price"}, step(NAME, price(1, 2)), step(NAME)),
        ({"only_columns": ["name"]}, step(NAME), step(NAME, price(1, 2))),
        ({"only_columns": ["name"]}, step(NAME), step(NAME, cascaded=1)),
        ({"columns": "price", "change_over": 0.2}, step(price("1", "0.7")), step(price(0.1, 0.3))),
        ({"columns": "price", "change_over_percent": 50}, step(price(10, 4)), step(price(10, 5))),
        ({"columns": "price", "change_over": 5}, step(price(1, "<generated>")), step(price(1, 2))),
    ],
)
def test_a_rule_speaks_only_when_its_conditions_hold(conditions, hit, miss):
    rule = Rule(match="UPDATE_*", ruling="Deny", **conditions)
    assert rule(hit).verdict == "deny"
    assert rule(miss) is None
    assert Rule(match="delete_*", ruling="deny", **conditions)(hit) is None


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"ruling": "allow", "quorum": 2}, "only goes with"),
        ({"ruling": "confirm", "by": "finance"}, "a list of roles"),
        ({"ruling": "confirm", "by": "requester", "quorum": 2}, "never be met"),
        ({"ruling": "confirm", "expires": "soon"}, "not a duration"),
        ({"ruling": "deny", "change_over": 5}, "needs `columns`"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(fields, words):
    with pytest.raises(ValidationError, match=words):
        Rule(match="*", **fields)


def test_an_alias_is_enough_to_restrict_but_not_to_allow():
    assert Rule(match="update_song", ruling="deny")(step()).verdict == "deny"
    assert Rule(match="update_song", ruling="allow")(step()) is None
