"""What a person reads."""

import io
import re
from datetime import UTC, datetime, timedelta

from hypothesis import example, given
from hypothesis import strategies as st
from rich.console import Console

from sayso import Change, Review, Run
from sayso.cli.views.run import run_lines, runs_table
from sayso.cli.views.terminal import show
from sayso_core.review.changes import GENERATED

HOSTILE = "\x1b[2J\x9b1m\x1b]8;;x\x07[red]a[/red] :smile: \u202egpj\r\n  c9  delete"
NOW = datetime.now(UTC)


def parked(said="Ana", **change):
    action = {"id": "a1", "name": said, "arguments": {said: said}, "summary": said, "reason": said}
    change = {"before": {said: "old"}, "after": {said: said}, "label": said, **change}
    review = Review(
        run_id="r1",
        generation=1,
        tenant="default",
        requester=said,
        explanation=said,
        expires_at=NOW + timedelta(hours=4),
        quorum=1,
        requirements=[{"quorum": 1, "by": [said]}],
        actions=[{**action, "ruling": "confirm", "previewed": True}],
        changes=[Change(id="c1", action="a1", op="update", table=said, key={"id": said}, **change)],
        rows=[{"action": "a1", "table": said, "key": {}, "values": {said: said}}],
        differences=[said],
        approvals=[{"name": said, "at": NOW, "reason": said}],
        seal="",
    )
    return Run(
        id="r1",
        state="parked",
        stage="review",
        tenant="default",
        requester=said,
        intent=said,
        created_at=NOW,
        updated_at=NOW,
        review=review.model_copy(update={"digest": review.compute_digest()}),
        result={"records": [{said: said}, said], "text": said, "question": said},
        error={"code": "refused", "stage": "resolve", "message": said},
    )


def screen(*parts):
    """What a terminal of 80 columns is sent, less our own colours."""
    terminal = Console(file=io.StringIO(), force_terminal=True, width=80, color_system=None)
    show(*parts, on=terminal)
    return terminal.file.getvalue()


@given(st.text())
@example(HOSTILE)
def test_no_text_can_send_a_terminal_anything_unprintable(said):
    run = parked(said)
    assert screen(*run_lines(run), runs_table([run])).replace("\n", "").isprintable()


def test_escapes_markup_and_direction_controls_are_spelled_out():
    shown = screen(*run_lines(parked(after={"note": HOSTILE})))
    assert r'"\u001b[2J\u009b1m\u001b]8;;x\u0007[red]a[/red] :smile: \u202egpj\r\n  c9' in shown


def test_a_model_cannot_forge_a_line_of_the_diff():
    shown = screen(*run_lines(parked(HOSTILE).model_copy(update={"result": None})))
    assert not re.search(r"^ +c9", shown, re.MULTILINE)


def test_values_are_whole_and_cannot_be_mistaken_for_one_another():
    after = {"a": None, "b": "null", "c": "x" * 500, "d": GENERATED, "e": GENERATED}
    shown = screen(*run_lines(parked(before={}, after=after, generated=["d"], hidden=["f"])))
    assert re.findall(r"[+~] \w  (.*)", shown) == [
        "null",
        '"null"',
        f'"{"x" * 500}"',
        "(generated at commit)",
        '"<generated>"',
        "(hidden, and changes too)",
    ]


def test_a_review_without_its_rows_says_so():
    run = parked()
    blank = run.model_copy(update={"review": run.review.model_copy(update={"changes": ()})})
    assert "not the whole review" not in screen(*run_lines(run))
    assert "not the whole review" in screen(*run_lines(blank))
    assert "changes no rows" not in screen(*run_lines(blank))
