"""Synthetic samples, and `init` without a process of its own."""

import csv
import json
import random
import tomllib

from streamnb.config import load_config
from streamnb.evaluation.run import Evaluation
from streamnb.files import read_file
from streamnb.infer.proposal import propose
from streamnb.infer.sample import take_sample
from streamnb.infer.writing import write_config


def rows_of(n=400, **makers):
    """Rows with a label, one weak feature, and a field for each maker of (random, row, label)."""
    rng, rows = random.Random(0), []
    for i in range(n):
        label = rng.choice(["ok", "ok", "fraud"])
        row = {"label": label, "signal": round(rng.gauss(label == "ok", 1), 3)}
        rows.append(row | {name: make(rng, i, label) for name, make in makers.items()})
    return rows


def save(folder, rows, suffix="jsonl"):
    path = folder / f"sample.{suffix}"
    with path.open("w", encoding="utf-8", newline="") as file:
        if suffix == "jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    return path


class Inferred:
    def __init__(self, path, folder=None, label="label", columns=None):
        sample = take_sample(read_file(path, columns=columns))
        self.text = write_config(propose(sample, [label]), sample, "test", path.name)
        table = tomllib.loads(self.text)
        self.features, self.events = table["features"], table["events"]
        saved = (folder or path.parent) / "streamnb.toml"
        saved.write_text(self.text, encoding="utf-8")
        self.config, self._path, self._columns = load_config(saved), path, columns

    def comment(self, name):
        (line,) = (x for x in self.text.splitlines() if x.lstrip("# ").startswith(f"{name} "))
        return line

    def evaluate(self):
        """The result of the config on the file that it came from."""
        evaluation = Evaluation(self.config, [self._path.name])
        for rows in read_file(self._path, self.config, columns=self._columns):
            evaluation.feed(0, rows)
        return evaluation.finish()[0]
