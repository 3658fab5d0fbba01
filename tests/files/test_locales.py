from datetime import datetime

import pytest

from streamnb.errors import Fatal, Reason
from tests.files.reading import config, events, numbered

NUMBER = config({"x": "number"})
TIME = config({"id": "category"}, time="x")


@pytest.fixture
def column(save):
    def column(cells, settings, delimiter=";"):
        path = save(f"id{delimiter}x\n" + "".join(f'a{delimiter}"{cell}"\n' for cell in cells))
        return [e["x"] if isinstance(e, dict) else e for e in events(path, settings)]

    return column


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,5", "-0,125", "1,5E-3"], [12.5, -0.125, 0.0015]),
        (["1.234", "1,234", "1.234,5"], [1234, 1.234, 1234.5]),
        (["1.234", "1,234", "1,234.5"], [1.234, 1234, 1234.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1\u202f234,5", "1\xa0234", "1'234.5"], [1234.5, 1234, 1234.5]),
        (["(1.5)", "2-", "−3", "１２"], [-1.5, -2, -3, 12]),
        (["$1,251.47", "-$5", "$-5", "($5.50)", "$ 1,234"], [1251.47, -5, -5, -5.5, 1234]),
        (["1.234,50\xa0€", "-5€", "1.234 €", "€ 5-"], [1234.5, -5, 1234, -5]),
        (["USD 12.50", "12.5 CHF", "R$ 7", "￥500", "9 zł"], [12.5, 12.5, 7, 500, 9]),
        (["1,306.31 Dr", "5.5CR", "Dr. 7", "₹9 (Dr)", "0.00"], [-1306.31, 5.5, -7, -9, 0]),
        (["12.50", "3.20 CR"], [12.5, -3.2]),
        (["12.50", "3.20 DR", "5 IDR"], [12.5, -3.2, 5]),
        (["12,5 %", "-7%", "100%"], [0.125, -0.07, 1]),
    ],
)
def test_numbers(column, cells, expected, delimiter):
    assert list(map(float, column(cells, NUMBER, delimiter))) == expected


def test_without_a_config_amounts_are_respelled_but_codes_are_not(column):
    assert column(["−3.5", "(4.5)", "2-", "1 234.5"], None) == ["-3.5", "-4.5", "-2", "1234.5"]
    assert column(["+49 301 234", "1.5"], None) == ["+49 301 234", "1.5"]


def test_what_is_no_number_is_left_to_the_decoder(column):
    cells = ["", "?", "n/a", "1,2,3", "1.2.3", "5 kg", "$", "$5€", "5%%", "12 34", "1e5"]
    assert column(cells, NUMBER) == cells


def test_a_point_is_decimal_unless_the_file_hints_otherwise(column):
    assert column(["1.234"], NUMBER, ",") == ["1.234"]
    assert column(["1.234"], NUMBER, ";") == [Reason.INVALID_ROW]


def test_a_number_in_doubt_is_a_bad_row_that_names_the_fix(save):
    _, (line, bad) = numbered(save('id,x\na,7\nb,"1,234"\n'), NUMBER)
    assert line == 3
    assert "'1,234'" in bad.message
    assert "write it as 1234 or 1.2340" in bad.message


def test_another_column_can_show_the_mark(save):
    settings = config({"x": "number"}, weight="w")
    assert events(save("x;w\n1.234;0,5\n"), settings) == [{"x": "1234", "w": "0.5"}]


def test_the_last_row_of_a_long_file_can_settle_the_first(column):
    assert column(["1,234", *["7"] * 2500, "2,5"], NUMBER)[0] == "1.234"
    assert column(["01/02/2024", *[""] * 2500, "13/02/2024"], TIME)[0] == "2024-02-01T00:00:00"


def test_with_no_config_only_columns_of_numbers_change(column):
    assert column(["12,5", "1.234", "007"], None) == ["12.5", "1234", "007"]
    assert column(["1,234", "555 123 456"], None) == ["1,234", "555 123 456"]
    assert column(["red", "blue", "1,5"], None) == ["red", "blue", "1,5"]


def test_labels_and_categories_lose_the_decimal_comma_but_text_does_not(save):
    settings = config({"size": "category", "text": "text"})
    assert events(save("size;text;label\n2,5;1,5;1,0\n"), settings) == [
        {"size": "2.5", "text": "1,5", "label": "1.0"}
    ]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024-02-01 10:30"], "2024-02-01T10:30"),
        (["2024/2/1"], "2024-02-01"),
        (["20240201"], "2024-02-01"),
        (["01.02.2024 10:30"], "2024-02-01T10:30"),
        (["01.02.24"], "2024-02-01"),
        (["01/02/2024", "13/02/2024"], "2024-02-01"),
        (["2/1/24 2:05 PM", "2/13/24"], "2024-02-01T14:05"),
        (["02/02/2024"], "2024-02-02"),
        (["1 Feb 2024"], "2024-02-01"),
        (["February 1, 2024 10:30"], "2024-02-01T10:30"),
        (["Thu, 01 Feb 2024 10:30:00 +0100"], "2024-02-01T09:30Z"),
        (["2024-02-01 10:30:00 UTC"], "2024-02-01T10:30Z"),
        (["1 Feb 2024 10:30 GMT+1"], "2024-02-01T09:30Z"),
    ],
)
def test_dates(column, cells, first):
    assert datetime.fromisoformat(column(cells, TIME)[0]) == datetime.fromisoformat(first)


def test_what_is_no_whole_date_is_left_to_the_decoder(column):
    cells = ["1706783400", "soon", "May 2024", "10:30", "31/02/2024", "1 Feb 2024 10:30 IST"]
    assert column(cells, TIME) == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-01", "01/02/2024"], "line 3: x: '01/02/2024' could be 2024-01-02 or 2024-02-01"),
        (["01/02/2024", "13/02/2024", "02/13/2024"], "line 2"),
        (["15/01/24"], "2015-01-24 or 2024-01-15"),
        (["45306.4375"], "count of days"),
    ],
)
def test_a_date_in_doubt_is_fatal(column, cells, message):
    with pytest.raises(Fatal, match=f"{message}.*YYYY-MM-DD"):
        column(cells, TIME)
