"""A sentence embedding model, run by ONNX Runtime."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache

import numpy as np

from streamnb.compiled.arrays import Singles
from streamnb.embedding.model_files import NO_EXTRA, ModelFiles
from streamnb.errors import Fatal

try:
    import onnxruntime
    from tokenizers import Tokenizer, Truncation
except ImportError:
    raise Fatal(NO_EXTRA) from None

_LONGEST_TOKEN = 16  # characters, on average. The tokenizer is spared what lies beyond.
_REMEMBERED = 4096  # texts: two batches, as some callers check a batch before they learn it
_MOST_THREADS = 8  # a container may see far more cores than it is allowed to use
_FATAL_ONLY = 4  # ONNX Runtime would log each error that it also raises


class Embedder:
    """Each text goes through the network alone, on one thread.

    An 8-bit network scales its numbers by the largest in the batch, so in company a text would get
    another vector. Threads share out the texts instead.
    """

    def __init__(self, files: ModelFiles, max_tokens: int) -> None:
        self._longest = max_tokens * _LONGEST_TOKEN
        tokenizer = Tokenizer.from_file(str(files.tokenizer))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=max_tokens)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            files.network, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        pooling = json.loads(files.pooling.read_bytes()) if files.pooling else {}
        self._by_first_token = bool(pooling.get("pooling_mode_cls_token"))
        self._vector_of = lru_cache(_REMEMBERED)(self._run)
        # The longest text there can be, so that a network too short for it fails at the start.
        self.dimensions = len(self._run("a " * max_tokens))

    def embed(self, texts: Sequence[str]) -> Singles:
        """(texts, dimensions)"""
        beginnings = [text[: self._longest] for text in texts]
        threads = min(len(texts), os.cpu_count() or 1, _MOST_THREADS)
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                vectors = list(pool.map(self._vector_of, beginnings))
        else:
            vectors = list(map(self._vector_of, beginnings))
        return np.array(vectors, np.float32).reshape(len(texts), self.dimensions)

    def _run(self, text: str) -> Singles:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        outputs = self._session.run(None, {name: inputs[name] for name in self._inputs})
        tokens = np.atleast_2d(outputs[0][0])  # a network that pools by itself gives one row
        vector: Singles = tokens[0].copy() if self._by_first_token else tokens.mean(axis=0)
        return vector


@cache
def open_embedder(files: ModelFiles, max_tokens: int) -> Embedder:
    try:
        return Embedder(files, max_tokens)
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise Fatal(
            f"Cannot embed a text of {max_tokens} tokens with {files.network} and its tokenizer: "
            f"{error!r}. It must be a text encoder in ONNX format."
        ) from None
