import asyncio
from dataclasses import replace

import pytest

from sayso_core.actions.tables import TableInfo
from sayso_core.models.providers import ProviderError
from sayso_workers.providers.lexical_index import LexicalIndex
from sayso_workers.providers.vector_index import VectorIndex
from tests.providers import bfcl
from tests.providers.support import ACTIONS


class Topics:
    """Knows that money back is a refund."""

    def __init__(self, broken=False):
        self.broken, self.texts = broken, []

    async def embed(self, texts):
        self.texts += texts
        await asyncio.sleep(0)
        if self.broken:
            raise ProviderError("Down.")
        return [[1, 0] if "refund" in text.lower() or "money" in text else [0, 1] for text in texts]


def names(run, index, query, limit=1, actions=ACTIONS):
    return [action.name for action in run(index.relevant(actions, query, limit))]


@pytest.mark.parametrize("make", [LexicalIndex, lambda: VectorIndex(Topics())])
def test_an_index_returns_only_what_it_is_offered_up_to_the_limit(run, make):
    index = make()
    assert names(run, index, "REFUNDING orders") == ["refund"]
    assert names(run, index, "refund", 9, ACTIONS[1:]) == ["restock", "ping"]
    assert len(names(run, index, "", 2)) == 2
    assert names(run, index, "refund", actions=[]) == []


def test_table_actions_are_found_by_alias_and_everyday_verbs(run):
    actions = [
        replace(
            ACTIONS[2],
            name=f"{operation}_{table}",
            operation=operation,
            table=TableInfo(table, (), (), (), aliases),
        )
        for table, aliases in (("InvoiceLine", ()), ("customer", ("client",)))
        for operation in ("find", "update", "delete")
    ]
    assert names(run, LexicalIndex(), "remove client 5", 1, actions) == ["delete_customer"]
    assert names(run, LexicalIndex(), "change invoice lines", 1, actions) == ["update_InvoiceLine"]


def test_vectors_find_an_action_that_shares_no_word_and_embed_it_once(run):
    index = VectorIndex(embedder := Topics())

    async def together():
        return await asyncio.gather(*(index.relevant(ACTIONS[::-1], "money", 1) for _ in range(5)))

    assert run(together()) == [[ACTIONS[0]]] * 5
    assert len(embedder.texts) == len(ACTIONS) + 5


def test_words_decide_while_the_embedder_is_down_and_it_is_left_alone(run):
    index = VectorIndex(embedder := Topics(broken=True))
    assert names(run, index, "is the shop open") == names(run, index, "ping") == ["ping"]
    assert len(embedder.texts) == len(ACTIONS)


def test_words_alone_find_most_of_bfcls_simple_functions(run, shared_data):
    cases = list(bfcl.cases(shared_data / "bfcl", "simple_python"))
    actions, index = [bfcl.action(specs[0]) for _, _, specs, _ in cases], LexicalIndex()
    hits = [specs[0]["name"] in names(run, index, text, 10, actions) for _, text, specs, _ in cases]
    assert sum(hits) >= 0.95 * len(hits)
