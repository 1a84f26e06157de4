from contextlib import suppress
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso_changes.tables.dates import read_moment
from sayso_core.errors import Ask

DAYS = st.dates(date(1000, 1, 1))
CLEAR = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d %B %Y",
    "%b %d, %Y",
    "%d-%b-%Y",
    "%Y%m%d",
    " the %dth of %B %Y ",
]


@given(DAYS, st.sampled_from(CLEAR), st.sampled_from([str.upper, str.lower]))
def test_every_clear_spelling_gives_the_same_date(day, spelling, case):
    assert read_moment(case(day.strftime(spelling)), "due") == day


@given(DAYS, st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"]))
def test_a_date_in_figures_is_read_only_if_it_has_one_meaning(day, spelling):
    if day.day > 12 or day.day == day.month:
        assert read_moment(day.strftime(spelling), "due") == day
    else:
        with pytest.raises(Ask, match=str(day)):
            read_moment(day.strftime(spelling), "due")


@given(st.datetimes(datetime(1000, 1, 1)), st.sampled_from(["T%H:%M:%S.%f", " at %I:%M:%S.%f %p"]))
def test_times_of_day_are_kept(moment, spelling):
    assert read_moment(moment.strftime(f"%Y-%m-%d{spelling}"), "due") == moment


@pytest.mark.parametrize("text", ["3/4/25", "March 4", "13/4"])
def test_a_missing_or_short_year_is_a_question(text):
    with pytest.raises(Ask, match="year"):
        read_moment(text, "due")


@pytest.mark.parametrize(
    "text", ["2025-02-30", "soon", "", "March 2025", "2025-01-01 25:00", "0000-01-01"]
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(ValueError, match=r"must be|calendar"):
        read_moment(text, "due")


@given(st.text("0123456789/-.:, TZ+amrchp²", max_size=25))
def test_any_text_gives_a_date_a_question_or_a_refusal(text):
    with suppress(Ask, ValueError):
        assert isinstance(read_moment(text, "due"), date)
