"""Finding actions by meaning as well as by words. It needs the `vectors` extra."""

import asyncio
import logging
import time
from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakKeyDictionary

import httpx
import numpy as np
from numpy.typing import NDArray

from sayso_core.actions.catalog import Action
from sayso_core.media import Embedder
from sayso_core.models.providers import ProviderError
from sayso_workers.providers.lexical_index import LexicalIndex, best, details, headline

log = logging.getLogger("sayso")

Vectors = NDArray[np.float32]

_CHARACTERS = 1000  # Small embedding models take about 256 tokens, and some servers reject more.
_COOLDOWN = 10.0  # The embedder is left alone for this many seconds after it fails.


class VectorIndex:
    """Blends cosine similarity with BM25. While the embedder fails, words alone decide."""

    def __init__(self, embedder: Embedder, *, lexical_weight: float = 0.4) -> None:
        self._embedder = embedder
        self._lexical_weight = lexical_weight
        self._lexical = LexicalIndex()
        self._vectors: WeakKeyDictionary[Action, Vectors] = WeakKeyDictionary()
        self._matrix = lru_cache(maxsize=16)(self._stack)
        self._embedding = asyncio.Lock()  # Runs that arrive together embed the catalog once.
        self._cooldown_until = 0.0

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        if start := getattr(self._embedder, "start", None):
            start(http)

    async def aclose(self) -> None:
        if aclose := getattr(self._embedder, "aclose", None):
            await aclose()

    async def relevant(self, actions: Sequence[Action], query: str, limit: int) -> list[Action]:
        if not actions:
            return []
        scores = _standard(np.array(self._lexical.scores(actions, query), np.float32))
        try:
            if query.strip() and await self._embed_actions(actions):
                [wanted] = await self._embed([query])
                meaning = _standard(self._matrix(tuple(actions)) @ wanted)
                scores += (meaning - scores) * (1 - self._lexical_weight)
        except Exception as error:  # The choice gets worse, which is no reason to fail a run.
            self._cooldown_until = time.monotonic() + _COOLDOWN
            cause = error.message if isinstance(error, ProviderError) else type(error).__name__
            log.warning("Actions are chosen by their words alone.", extra={"error": cause})
        return best(actions, scores.tolist(), limit)

    async def _embed_actions(self, actions: Sequence[Action]) -> bool:
        async with self._embedding:
            if time.monotonic() < self._cooldown_until:
                return False
            if new := [action for action in actions if action not in self._vectors]:
                texts = [" ".join([headline(a), *details(a.parameters)]) for a in new]
                self._vectors.update(zip(new, await self._embed(texts), strict=True))
            return True

    async def _embed(self, texts: list[str]) -> Vectors:
        found = await self._embedder.embed([text[:_CHARACTERS] for text in texts])
        vectors = np.array(found, np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return vectors

    def _stack(self, actions: tuple[Action, ...]) -> Vectors:
        return np.stack([self._vectors[action] for action in actions])


def _standard(scores: Vectors) -> Vectors:
    """Put scores on one scale, whichever model or formula gave them."""
    return np.asarray((scores - scores.mean()) / (scores.std() or 1), np.float32)
