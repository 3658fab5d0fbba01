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
TELCO_NUMBERS = "tenure", "MonthlyCharges", "TotalCharges"
TELCO_COLUMNS = """gender SeniorCitizen Partner Dependents tenure PhoneService MultipleLines
    InternetService OnlineSecurity OnlineBackup DeviceProtection TechSupport StreamingTV
    StreamingMovies Contract PaperlessBilling PaymentMethod MonthlyCharges TotalCharges"""


def _numbers(count):
    return {f"x{n}": "number" for n in range(count)}


FEATURES = {
    "sms": {"text": "text"},
    "banking77": {"text": "text"},
    "adult": ADULT_COLUMNS,
    "elec2": dict.fromkeys(ELEC2_COLUMNS, "number"),
    "weather": _numbers(8),
    "mammography": _numbers(6),
    "telco": {n: "number" if n in TELCO_NUMBERS else "category" for n in TELCO_COLUMNS.split()},
    "letter": _numbers(16),
    "magic": _numbers(10),
    "krk": {f"f{n}": "number" if n % 2 else "category" for n in range(6)},
    "agrawal": {f"f{n}": "category" if n in (3, 4, 5) else "number" for n in range(9)},
    "outdoor": _numbers(21),
    "clinc150": {"text": "text"},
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


def shuffled(events):
    random.Random(0).shuffle(events)
    return events


def banking77_as_filed(part):
    """`part` is "train" or "test". Both are sorted by class."""
    with data_file(f"banking77/{part}.csv").open(encoding="utf-8", newline="") as file:
        return [{"text": row["text"], "label": row["category"]} for row in csv.DictReader(file)]


def banking77():
    return shuffled(banking77_as_filed("train"))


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


def _numeric_table(name, label, header=True):
    with data_file(name).open(encoding="utf-8") as file:
        rows = list(filter(None, csv.reader(file)))[header:]
    labels = [row.pop(label) for row in rows]
    return [
        {f"x{n}": float(cell) for n, cell in enumerate(row)} | {"label": text}
        for row, text in zip(rows, labels, strict=True)
    ]


def weather():
    return _numeric_table("weather/weather.csv", -1)


def mammography():
    return shuffled(_numeric_table("mammography/mammography.csv", -1, header=False))


def letter():
    return _numeric_table("letter/letter.csv", 0)


def telco():
    def value(row, name):
        return (
            (float(row[name]) if row[name].strip() else None)
            if name in TELCO_NUMBERS
            else row[name]
        )

    with data_file("telco/telco.csv").open(encoding="utf-8") as file:
        return [
            {name: value(row, name) for name in FEATURES["telco"]} | {"label": row["Churn"]}
            for row in csv.DictReader(file)
        ]


def magic():
    return _numeric_table("magic/magic.csv", -1)


def outdoor():
    return _numeric_table("outdoor/outdoor.csv", -1)


def _rows(name):
    with data_file(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _mixed_table(name):
    numbers = [field for field, kind in FEATURES[name].items() if kind == "number"]
    return [row | {n: float(row[n]) for n in numbers} for row in _rows(f"{name}/{name}.csv")]


def krk():
    return _mixed_table("krk")


def agrawal():
    return _mixed_table("agrawal")


def clinc150(part="train"):
    """`part` may also be "test", or "out_of_scope", which has no labels."""
    return _rows(f"clinc150/{part}.csv")


TABLES = adult, elec2, weather, mammography, telco, letter, magic, krk, agrawal, outdoor
LOAD = {load.__name__: load for load in (sms, banking77, clinc150, *TABLES)}
