"""Looking ahead saves work, and changes no reading and no question."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso_workers.providers.local import intents
from sayso_workers.providers.local.cues import OPENINGS
from sayso_workers.providers.local.grammar import RULES, SLOTS
from sayso_workers.providers.local.notation import Grammar
from tests.local.schemas import MUSIC, SHOP, ask
from tests.local.test_phrasings import CASES
from tests.local.test_properties import SOUP, SPLICED

TRYING_EVERY_SLOT = Grammar(RULES, SLOTS, {})


def check(intent, actions):
    reply = ask(intent, actions)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(intents, "GRAMMAR", TRYING_EVERY_SLOT)
        assert ask(intent, actions) == reply, intent


def test_cues_are_declared_only_for_slots_that_exist():
    assert {name.partition(":")[0] for name in OPENINGS} <= SLOTS.keys()


def test_each_phrasing_reads_the_same_with_every_slot_tried():
    for case in CASES:
        check(*case.values[:2])


@given(SOUP | SPLICED, st.sampled_from([MUSIC, SHOP]))
@settings(max_examples=200)
def test_any_text_reads_the_same_with_every_slot_tried(intent, actions):
    check(intent, actions)
