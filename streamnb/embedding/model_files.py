"""The files of an embedding model, from a folder or the Hugging Face Hub, and their digest."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from streamnb.errors import Fatal

NO_EXTRA = 'Embedding needs ONNX Runtime. In your clone of streamnb, run: pip install ".[embed]"'

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(@[\w./-]+)?")
# The first that the model has is used. With 8 bits, a network is three times as fast.
_NETWORKS = "onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_DIGEST_LENGTH = 16


class ModelFiles(NamedTuple):
    network: Path
    tokenizer: Path
    pooling: Path | None
    """Sentence Transformers' note of how the tokens' vectors become one."""
    digest: str
    """Of the files' contents, so it does not depend on where they lie."""


@cache
def find_model(model: str) -> ModelFiles:
    """`model` is a folder, or a name on the hub such as "owner/name" or "owner/name@revision"."""
    if Path(model).is_dir():
        files = _in_folder(Path(model))
    elif _HUB_NAME.fullmatch(model):
        files = _from_hub(model)
    else:
        raise Fatal(f'The model {model!r} is neither a folder nor a hub name like "owner/name".')
    if files is None:
        raise Fatal(f"The model {model!r} needs {_TOKENIZER} and one of {', '.join(_NETWORKS)}.")
    return files


def _in_folder(folder: Path) -> ModelFiles | None:
    networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
    tokenizer, pooling = folder / _TOKENIZER, folder / _POOLING
    if not networks or not tokenizer.is_file():
        return None
    paths = networks[0], tokenizer, pooling if pooling.is_file() else None
    return ModelFiles(*paths, _digest(*paths))


def _from_hub(model: str) -> ModelFiles | None:
    """The cache is asked first, so that a restart needs no network and finds the same model."""
    try:
        import huggingface_hub as hub
    except ImportError:
        raise Fatal(NO_EXTRA) from None
    repository, _, revision = model.partition("@")
    revision = revision or "main"
    cached = hub.try_to_load_from_cache(repository, _TOKENIZER, revision=revision)
    if isinstance(cached, str) and (files := _in_folder(Path(cached).parent)):
        return files
    try:
        listed = hub.model_info(repository, revision=revision).siblings or []
        names = {file.rfilename for file in listed}
        networks = [name for name in _NETWORKS if name in names]
        if not networks or _TOKENIZER not in names:
            return None
        # The network comes last, as a download that was cut short must not pass for a whole one.
        tokenizer = hub.hf_hub_download(repository, _TOKENIZER, revision=revision)
        for name in filter(names.__contains__, (_POOLING, networks[0])):
            hub.hf_hub_download(repository, name, revision=revision)
    except Exception as error:  # the hub's errors and its HTTP client's share no other base
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise Fatal(
            f"The model {model!r} is no folder, and cannot be fetched from the hub: {cause}. "
            "Check the name. Without internet, copy the model to a folder and name that."
        ) from None
    return _in_folder(Path(tokenizer).parent)


def _digest(*paths: Path | None) -> str:
    whole = hashlib.sha256()
    for path in filter(None, paths):
        try:
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise Fatal(f"Cannot read the model's file {path}: {error.strerror}.") from None
    return whole.hexdigest()[:_DIGEST_LENGTH]
