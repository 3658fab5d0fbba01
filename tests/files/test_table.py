import csv
import gzip
import io
import random

import pytest

from streamnb.errors import Fatal, Reason
from streamnb.files.rows import MAX_ROW
from tests.files.reading import config, events, numbered

CONFIG = config({"text": "text", "amount": "number"})
HEADER, ROWS = "text,amount,label\n", "café,1.5,ham\nwin now,20,spam\n"
CLEAN = HEADER + ROWS
EXPECTED = [
    {"text": "café", "amount": "1.5", "label": "ham"},
    {"text": "win now", "amount": "20", "label": "spam"},
]
BAD = Reason.INVALID_ROW
SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bom": "\ufeff" + CLEAN,
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "cr": CLEAN.replace("\n", "\r"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", ", "),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "title": "Tickets, March\n\n" + CLEAN,
    "padded title": "Tickets,,\n,,\n" + CLEAN,
    "title with a quote": '"Tickets\n' + CLEAN,
    "details": "Exported,2024-01-01,\nBy,Ann,\n" + CLEAN,
    "empty rows": HEADER + ",,\n \n" + ROWS + ",,\n\n",
    "header again": CLEAN + "\ufeff" + HEADER.upper(),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "rows end with a separator": HEADER + ROWS.replace("\n", ",\n"),
    "header ends with a separator": HEADER.replace("\n", ",\n") + ROWS,
}


@pytest.mark.parametrize("settings", [CONFIG, None], ids=["config", "no config"])
@pytest.mark.parametrize("kind", SAVED)
def test_a_file_as_saved_reads_like_the_clean_one(save, kind, settings):
    assert events(save(SAVED[kind]), settings) == EXPECTED


@pytest.mark.parametrize("delimiter", ",;\t")
def test_what_the_csv_module_writes_comes_back(save, delimiter):
    rng = random.Random(0)
    for _ in range(30):
        cell = lambda: "x" + "".join(rng.choices('ab ,;\t"\n{', k=rng.randrange(6)))  # noqa: E731
        rows = [{"text": cell(), "label": cell()} for _ in range(rng.randrange(1, 8))]
        writer = csv.DictWriter(out := io.StringIO(), ["text", "label"], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
        assert events(save(out.getvalue()), config()) == rows


def test_keys_are_spelled_as_in_the_config(save):
    path = save(" Body Text ,LABEL,Notes,Notes,\na,b,c,d,e\n")
    assert events(path, config({"body_text": "text"})) == [
        {"body_text": "a", "label": "b", "Notes": ["c", "d"], "column 5": "e"}
    ]


def test_the_exact_spelling_wins(save):
    assert events(save("Text,text\na,b\n"), config()) == [{"Text": "a", "text": "b"}]


@pytest.mark.parametrize(
    ("header", "settings", "message"),
    [
        ("id,txet", config(), "no column 'text'; the nearest is 'txet'"),
        ("text,Lable", config(), "no column 'label'; the nearest is 'Lable'"),
        ("text,tiket", config(id="ticket"), "no column 'ticket'; the nearest is 'tiket'"),
        ("text,when", config(time="at"), "no column 'at'; the nearest is 'when'"),
        ("Text,TEXT", config(), r"columns 1 \('Text'\) and 2 \('TEXT'\)"),
        ("ham,hello", config(), "--columns"),
    ],
)
def test_a_column_in_doubt_is_fatal(save, header, settings, message):
    with pytest.raises(Fatal, match=message):
        events(save(f"{header}\na,b\n"), settings)


def test_rows_to_score_need_no_id_or_label(save):
    settings = config(id="ticket", label="queue")
    assert events(save("text,uid\na,b\n"), settings) == [{"text": "a", "uid": "b"}]


def test_a_lone_column_keeps_its_commas_and_its_own_name(save):
    path = save("text\nwell, yes\ntext\n")
    assert events(path, config()) == [{"text": "well, yes"}, {"text": "text"}]


@pytest.mark.parametrize("top", ["", "| a title\n", "sep=,\n", HEADER])
def test_columns_name_a_file_with_no_header(save, top):
    assert events(save(top + ROWS), CONFIG, columns=["Text", "amount", "label"]) == EXPECTED


def test_a_sparse_first_row_is_no_title(save):
    assert len(events(save("hello,,\n" + ROWS), columns=["text", "amount", "label"])) == 3


def test_too_few_columns_are_counted(save):
    (_, bad), _ = numbered(save(ROWS), columns=["text", "label"])
    assert "expected 2 cells, found 3" in bad.message


@pytest.mark.parametrize("row", ["a,1", "a,b,1,ham", "a,b,1,", '"a,1,ham', 'a,1,"ham'])
@pytest.mark.parametrize("last", ["z,1,ham", '"z",1,ham', '"z\nz",1,ham'])
def test_a_bad_row_costs_only_itself(save, row, last):
    path = save(f"{HEADER}{row}\n{ROWS}{last}\n")
    *rows, final = events(path, CONFIG)
    assert rows == [BAD, *EXPECTED]
    assert final["text"].startswith("z")
    assert [line for line, _ in numbered(path, CONFIG)] == [2, 3, 4, 5]


def test_quotes_that_never_close_are_not_followed_again_and_again(save):
    assert events(save("text,label\n" + 'a","b\n' * 20_000), config()) == [BAD] * 20_000


def test_stray_quotes_in_tsv_are_text(save):
    texts = ['"Hi" she said', '"open', 'a 5" nail']
    path = save("".join(f"ham\t{text}\n" for text in texts))
    assert [event["text"] for event in events(path, columns=["label", "text"])] == texts


def test_a_row_past_the_limit_is_one_bad_row(save):
    path = save(f"{HEADER}{'x' * MAX_ROW},1,ham\n{ROWS}")
    assert events(path, CONFIG) == [Reason.TOO_LARGE, *EXPECTED]


def test_a_long_cell_is_read(save):
    text = "x" * 300_000 + "\n" + "y" * 300_000
    assert events(save(f'text,id\n"{text}",1\n'), config()) == [{"text": text, "id": "1"}]


def test_rows_above_the_header_are_not_taken_for_titles(save):
    assert events(save(ROWS + CLEAN), CONFIG) == [BAD, BAD, *EXPECTED]


def test_only_a_last_row_can_be_the_totals(save):
    total = "Total,21.5,\n"
    assert events(save(CLEAN + total), CONFIG) == [*EXPECTED, BAD]
    assert events(save(HEADER + total + ROWS), CONFIG)[0]["text"] == "Total"
