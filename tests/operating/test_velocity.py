"""The fraud guide's job, on Quix Streams and a real broker."""

import json
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from streamnb.kafka.client import NewTopic
from streamnb.kafka.connect import connect
from tests.harness.outside import Outside
from tests.monitoring.running import tool, until
from tests.support import config_of, encoded

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/velocity"
PAYMENTS = [
    # The card, the time and the merchant; then the counts for the hour, the day and the merchants.
    ("a", "01T09:00", "fuel", 1, 1, 1),
    ("b", "01T09:10", "fuel", 1, 1, 1),
    ("a", "01T09:30", "travel", 2, 2, 2),
    ("a", "01T09:20", "fuel", 2, 2, 1),  # late, so it does not see the one before
    ("a", "01T10:25", "fuel", 2, 4, 2),
    ("a", "02T10:00", "fuel", 1, 2, 1),
]
RAW = [{"card": c, "paid_at": f"2025-01-{at}Z", "merchant": m} for c, at, m, *_ in PAYMENTS]
COUNTS = "card_payments_1h", "card_payments_24h", "card_merchants_24h"
EXPECTED = [
    payment | dict(zip(COUNTS, row[3:], strict=True))
    for payment, row in zip(RAW, PAYMENTS, strict=True)
]


def test_the_backfill_counts_each_cards_earlier_payments():
    lines = b"\n".join(map(encoded, RAW))
    printed = subprocess.check_output([sys.executable, EXAMPLE / "counts.py"], input=lines)
    assert list(map(json.loads, printed.splitlines())) == EXPECTED


@pytest.mark.kafka
def test_the_live_job_gives_the_same_counts(kafka, tmp_path):
    python = tool(str(ROOT / ".venv-velocity/bin/python"), "make .venv-velocity/.installed")
    source, target = (f"{role}-{uuid.uuid4().hex[:8]}" for role in ("payments", "counted"))
    config = config_of({"card": "category"}, kafka={"bootstrap_servers": kafka})
    with closing(connect(config)) as client:
        client.create([NewTopic(source, 1, 1), NewTopic(target, 1, 1)])
        client.append(source, list(map(encoded, RAW)))
    command = [python, EXAMPLE / "job.py", kafka, source, target]
    with closing(Outside(kafka, target)) as outside, subprocess.Popen(command, cwd=tmp_path) as job:
        try:
            until(lambda: job.poll() is not None or len(outside.read(target)) >= len(RAW))
            assert [record.json for record in outside.read(target)] == EXPECTED
        finally:
            job.kill()
