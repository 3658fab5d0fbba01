import json

import pytest

from streamnb.cli.run import run
from streamnb.cli.train import train
from tests.evaluation.support import FEATURES, synthetic
from tests.support import write_config


@pytest.mark.parametrize("command", [run, train])
def test_repeated_errors_are_summed_up(command, tmp_path, capsys):
    rows = [*({"x": f"${k}"} for k in range(633)), {"text": 5}, *synthetic(10)]
    path = tmp_path / "events.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    command([path], write_config(tmp_path, FEATURES))
    lines = [line for line in capsys.readouterr().err.splitlines() if "wrong_type" in line]
    assert len(lines) == 8
    assert lines[0].endswith('line 1: wrong_type: x: expected a number, got "$0"')
    assert lines[6].endswith("line 634: wrong_type: text: expected text, got 5")
    assert lines[7] == "633 rows in all: wrong_type: x"
