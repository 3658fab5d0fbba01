"""The public data sets, read where they lie. docs/development.md says where to get them."""

import csv
import os
import random
from pathlib import Path

import pytest

ADULT_COLUMNS = {
    "age": "number",
    "workclass": "category",
    "fnlwgt": "number",
    "education": "category",
    "education-num": "number",
    "marital-status": "category",
    "occupation": "category",
    "relationship": "category",
    "race": "category",
    "sex": "category",
    "capital-gain": "number",
    "capital-loss": "number",
    "hours-per-week": "number",
    "native-country": "category",
}
ELEC2_COLUMNS = ["period", "nswprice", "nswdemand", "vicprice", "vicdemand", "transfer"]
FEATURES = {
    "sms": {"text": "text"},
    "banking77": {"text": "text"},
    "adult": ADULT_COLUMNS,
    "elec2": dict.fromkeys(ELEC2_COLUMNS, "number"),
}


def data_file(name):
    """The path of a file in the data folder. Skips the test if there is no such folder."""
    folder = os.environ.get("STREAMNB_TEST_DATA")
    if not folder:
        pytest.skip("set STREAMNB_TEST_DATA to the folder that holds the public data sets")
    return Path(folder, name)


def sms():
    with data_file("sms_spam/SMSSpamCollection").open(encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t", 1) for line in file]
    return [{"text": text, "label": label} for label, text in rows]


def banking77():
    with data_file("banking77/train.csv").open(encoding="utf-8", newline="") as file:
        events = [{"text": row["text"], "label": row["category"]} for row in csv.DictReader(file)]
    random.Random(0).shuffle(events)
    return events


def adult():
    with data_file("adult/adult.data").open(encoding="utf-8") as file:
        rows = [row for row in csv.reader(file, skipinitialspace=True) if row]
    return [
        {
            name: int(cell) if kind == "number" else cell
            for (name, kind), cell in zip(ADULT_COLUMNS.items(), row, strict=False)
        }
        | {"label": row[-1]}
        for row in rows
    ]


def elec2():
    with data_file("elec2/elec.csv").open(encoding="utf-8") as file:
        return [
            {name: float(row[name]) for name in ELEC2_COLUMNS} | {"label": row["class"]}
            for row in csv.DictReader(file)
        ]


LOAD = {"sms": sms, "banking77": banking77, "adult": adult, "elec2": elec2}
