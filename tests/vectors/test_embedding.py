"""Texts through a real model, which is fetched from the hub on the first run."""

import shutil

import huggingface_hub
import numpy as np
import pytest

from streamnb import Classifier, progress
from streamnb.config import load_config
from streamnb.embedding.embedder import Embedder, open_embedder
from streamnb.embedding.model_files import find_model
from streamnb.errors import Fatal
from streamnb.service import worker
from tests.cli.conftest import command  # noqa: F401
from tests.infer.support import save
from tests.support import Stream, config_of, write_config
from tests.vectors.protocols import MODEL

pytestmark = pytest.mark.usefixtures("files")

TAUGHT = [
    {"body": "Questions about invoices, payments and refunds", "label": "billing"},
    {"body": "A parcel is late, lost or damaged", "label": "delivery"},
    {"body": "Trouble with passwords or signing in", "label": "account"},
]
ASKED = {
    "I want my money back": "billing",
    "My package never showed up": "delivery",
    "I am locked out": "account",
}


def features(model=MODEL, **options):
    return {"meaning": {"type": "vector", "field": "body", "model": str(model), **options}}


@pytest.fixture
def folder(files, tmp_path):
    """A copy of the model."""
    (tmp_path / "minilm").mkdir()
    (tmp_path / "minilm/model.onnx").symlink_to(files.network)
    shutil.copy(files.tokenizer, tmp_path / "minilm")
    return tmp_path / "minilm"


@pytest.fixture
def embedded(monkeypatch):
    """The texts that are handed to a model."""
    texts, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda self, more: texts.extend(more) or embed(self, more)
    )
    return texts


def test_one_sentence_starts_a_class():
    classifier = Classifier(features() | {"body": "text"})
    classifier.learn(TAUGHT)
    assert {text: classifier.predict({"body": text}).prediction for text in ASKED} == ASKED


def test_a_vector_does_not_depend_on_its_batch(files):
    texts = [*ASKED, "word " * 300]
    alone = Embedder(files, 128)
    singly = np.concatenate([alone.embed([text]) for text in texts])
    assert (Embedder(files, 128).embed(texts) == singly).all()


def test_only_the_beginning_of_a_long_text_is_read(files):
    short, long = open_embedder(files, 128).embed(["late parcel " * n for n in (70, 500_000)])
    assert (short == long).all()


def test_markup_and_quoted_replies_are_not_embedded():
    stream = Stream(features(mail=True))
    stream.feed(TAUGHT)
    page = '<html><body><p style="margin:0">I am locked out</p></body></html>'
    reply = "I am locked out\n\n> Your parcel is on its way"
    plain = stream.scores({"body": "I am locked out"})
    assert stream.scores({"body": page}) == stream.scores({"body": reply}) == plain


def test_a_blank_text_is_missing_and_a_number_is_refused():
    stream = Stream(features())
    stream.feed([{"body": " \n"}, {"body": 7}])
    assert [fault.reason for _, fault in stream.dead_letters] == ["no_features", "wrong_type"]


def test_a_copy_in_a_folder_beside_the_config_is_the_same_model(folder):
    stream = Stream(features())
    stream.feed(TAUGHT)
    before = stream.scores({"body": "I am locked out"})
    stream.change_config(load_config(write_config(folder.parent, features("minilm"))))
    assert stream.scores({"body": "I am locked out"}) == before


def test_another_model_is_never_mixed_into_old_sums(folder, tmp_path):
    classifier = Classifier(features(folder))
    classifier.learn(TAUGHT)
    classifier.save(tmp_path / "saved")
    stream = Stream(features(folder))
    stream.feed(TAUGHT)
    snapshot = stream.snapshot()
    stored = snapshot.decode(b"".join(snapshot.encode()))
    with (folder / "tokenizer.json").open("a") as file:
        file.write("\n")
    find_model.cache_clear()  # as a restart does
    with pytest.raises(Fatal, match="'meaning' was learned with digest = "):
        stored.model(snapshot.settings)
    with pytest.raises(Fatal, match="would not match the learned ones"):
        Classifier.load(tmp_path / "saved").predict({"body": "hello"})


def test_a_snapshot_is_inspected_without_its_model(command, folder, tmp_path, files):  # noqa: F811
    config = write_config(tmp_path, features(folder))
    assert command("train", "-c", config, save(tmp_path, TAUGHT))[0] == 0
    shutil.rmtree(folder)
    find_model.cache_clear()
    code, output, _ = command("inspect", "-c", config)
    assert code == 0 and files.digest in output


def test_a_restart_does_not_ask_the_hub(files, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "model_info", None)
    find_model.cache_clear()
    assert find_model(MODEL) == files


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: None, "needs tokenizer.json and one of"),
        (lambda path: path.write_text("version https://git-lfs"), "must be a text encoder"),
        (lambda path: shutil.rmtree(path.parent), "neither a folder nor a hub name"),
    ],
)
def test_a_folder_without_a_model(folder, spoil, message):
    (folder / "model.onnx").unlink()
    spoil(folder / "model.onnx")
    with pytest.raises(Fatal, match=message):
        config_of(features(folder)).prepare()


def test_a_step_embeds_a_bounded_number_of_texts(group_of, monkeypatch):
    monkeypatch.setattr(worker, "_WORK_SECONDS", 0)
    group = group_of(features(max_tokens=512))
    group.start()
    group.settle()
    group.send([{"body": "hello", "label": "a"}] * 100)
    group.step()
    assert group.model().examples == 16


def test_a_text_is_embedded_once_in_the_group(group_of, embedded):
    group = group_of(features(), partitions=2, labels={"window": "1h"})
    group.start("a")
    group.start("b")
    group.settle()
    group.send([{"id": i, "body": event["body"]} for i, event in enumerate(TAUGHT)])
    group.settle(10)
    for label in "wrong", None:
        labels = [{"id": i, "label": label or event["label"]} for i, event in enumerate(TAUGHT)]
        group.send(labels, partition=1)
        group.settle(10)
    assert group.model("a").examples == group.model("b").examples == group.replayed().examples == 3
    assert embedded == [event["body"] for event in TAUGHT]


def test_train_embeds_a_text_once_and_shows_progress(command, tmp_path, embedded, monkeypatch):  # noqa: F811
    monkeypatch.setattr(progress, "_EVERY", 0)
    config = write_config(tmp_path, features(max_tokens=512))
    code, _, said = command("train", "-c", config, save(tmp_path, TAUGHT * 10))
    assert code == 0 and "Worked through 16 of 30 rows" in said
    assert len(embedded) == 30
