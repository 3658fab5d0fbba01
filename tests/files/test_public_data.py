import csv

import pytest

from tests import datasets
from tests.files.reading import config, events

ADULT = [*datasets.ADULT_COLUMNS, "label"]


@pytest.mark.parametrize(
    ("name", "columns", "count"),
    [
        ("adult/adult.data", ADULT, 32_561),
        ("adult/adult.test", ADULT, 16_281),
        ("banking77/test.csv", None, 3_080),
        ("elec2/elec.csv", None, 45_312),
    ],
)
def test_every_row_is_read(name, columns, count):
    rows = events(datasets.data_file(name), columns=columns)
    assert [type(row) for row in rows] == [dict] * count


def test_sms_keeps_its_stray_quotes():
    path = datasets.data_file("sms_spam/SMSSpamCollection")
    rows = events(path, config(), columns=["label", "text"])
    assert len(rows) == 5_574
    assert rows == datasets.sms()


@pytest.mark.parametrize(
    ("name", "encoding", "column", "count"),
    [
        ("sms_spam/spam.csv", "cp1252", "v2", 5_572),
        ("banking77/train.csv", "utf-8", "text", 10_003),
    ],
)
def test_the_text_is_right(name, encoding, column, count):
    path = datasets.data_file(name)
    with path.open(encoding=encoding) as file:
        expected = [row[column].strip() for row in csv.DictReader(file)]
    assert [row[column].strip() for row in events(path)] == expected
    assert len(expected) == count
    assert any("£" in text for text in expected)
