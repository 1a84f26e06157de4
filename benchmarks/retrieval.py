"""How often an index puts the right one of all BFCL's functions among the ten that a model sees.

    pip install numpy onnxruntime 'tokenizers>=1' huggingface_hub
    python -m benchmarks.retrieval FOLDER_OF_BFCL [--weights 0 0.3 0.5]

Requests at even places are for tuning; those at odd places are held out.
"""

import argparse
import asyncio
import json
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from sayso_workers.providers.lexical_index import LexicalIndex
from sayso_workers.providers.vector_index import VectorIndex
from tests.providers import bfcl

MODEL = "Xenova/all-MiniLM-L6-v2"
SHOWN = 10


class MiniLM:
    def __init__(self):
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.truncation, tokenizer.padding = Truncation(256), None
        self.tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.model = onnxruntime.InferenceSession(
            hf_hub_download(MODEL, "onnx/model.onnx"), options
        )
        self.known = {}

    def vector(self, text):
        if text not in self.known:
            ids = np.array([self.tokenizer.encode(text).ids], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            self.known[text] = self.model.run(None, inputs)[0][0].mean(axis=0)
        return self.known[text]

    async def embed(self, texts):
        return [self.vector(text) for text in texts]


def identity(spec):
    return json.dumps(spec, sort_keys=True)


async def report(label, index, actions, requests, tuning_only):
    hits = [wanted in await index.relevant(actions, text, SHOWN) for text, wanted in requests]
    parts = {"tuning": hits[::2]} | ({} if tuning_only else {"held out": hits[1::2], "all": hits})
    shares = (f"{name} {sum(p)}/{len(p)} ({sum(p) / len(p):.1%})" for name, p in parts.items())
    print(f"  {label:28}", "   ".join(shares), flush=True)


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weights", type=float, nargs="+", help="try these on the tuning part")
    arguments = parser.parse_args()

    specs = [
        spec
        for part in (*bfcl.ANSWERED, "irrelevance")
        for case in bfcl.read(arguments.folder / f"{part}.jsonl")
        for spec in case["function"]
    ]
    actions = {key: bfcl.action(spec) for key, spec in {identity(s): s for s in specs}.items()}
    simple = [(text, own[0]) for _, text, own, _ in bfcl.cases(arguments.folder, "simple_python")]
    by_name = {}
    for action in actions.values():
        by_name.setdefault(action.name, action)

    embedder = MiniLM()
    embedder.vector("The index would hide a broken model by falling back on words.")
    indexes = {
        "words": LexicalIndex(),
        "vectors": VectorIndex(embedder, lexical_weight=0),
        "vectors and words": VectorIndex(embedder),
    }
    if arguments.weights:
        indexes = {
            f"weight {w}": VectorIndex(embedder, lexical_weight=w) for w in arguments.weights
        }

    # The data defines many names several times over, which a real catalog cannot.
    catalogs = {
        "names, each as first defined": (by_name, lambda spec: spec["name"]),
        "definitions, of which only the request's own counts": (actions, identity),
    }
    for title, (catalog, key) in catalogs.items():
        print(len(catalog), title)
        requests = [(text, catalog[key(spec)]) for text, spec in simple]
        for label, index in indexes.items():
            await report(label, index, list(catalog.values()), requests, bool(arguments.weights))


if __name__ == "__main__":
    asyncio.run(main())
