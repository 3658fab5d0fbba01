import io
import sys
import zipfile
from datetime import datetime

import pytest
import xlsxwriter

from streamnb.errors import Fatal, Reason
from tests.files.reading import config, events, numbered


def workbook(corner=(0, 0), hidden=(), **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, corner[0]):
                sheet.write_row(number, corner[1], row)
            if name in hidden:
                sheet.hide()
    return file.getvalue()


def test_cells_read_as_in_csv(save):
    rows = [
        ["ID", "zip", "paid", "at", "amount", "label"],
        [7, "01234", True, datetime(2024, 2, 1, 10, 30), 12.5, "NULL"],
    ]
    settings = config({"zip": "category", "paid": "binary", "amount": "number"}, time="at")
    assert events(save(workbook(data=rows)), settings) == [
        {
            "id": "7",
            "zip": "01234",
            "paid": "true",
            "at": "2024-02-01T10:30:00",
            "amount": "12.5",
            "label": "",
        }
    ]


@pytest.mark.parametrize("settings", [config(), None])
def test_a_table_may_stand_anywhere_under_a_title(save, settings):
    rows = [["Tickets"], [], ["text", "n", "label"], ["a\nb", 1, "x"], [], ["c", 2, "y"]]
    *data, (_, total) = numbered(save(workbook((2, 1), data=[*rows, ["Total", 3]])), settings)
    assert data == [
        (6, {"text": "a\nb", "n": "1", "label": "x"}),
        (8, {"text": "c", "n": "2", "label": "y"}),
    ]
    assert total.reason is Reason.INVALID_ROW


def test_columns_name_a_sheet_with_no_header(save):
    path = save(workbook((1, 1), data=[["a", "x"], ["b", "y"]]))
    assert events(path, config(), columns=["text", "label"]) == [
        {"text": "a", "label": "x"},
        {"text": "b", "label": "y"},
    ]


def test_a_duration_is_seconds(save):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "wait")
        sheet.write_column(1, 0, [1 / 16, 1.5], book.add_format({"num_format": "[h]:mm"}))
    rows = events(save(file.getvalue()), config({"wait": "number"}))
    assert rows == [{"wait": "5400"}, {"wait": "129600"}]


def test_a_number_cell_is_never_in_doubt(save):
    path = save(workbook(data=[["x", "y"], [1.234, "2,5"]]))
    (event,) = events(path, config({"x": "number", "y": "number"}))
    assert list(map(float, event.values())) == [1.234, 2.5]


def test_the_sheet_with_the_fields_is_read_and_the_others_are_named(save, warnings):
    table = [["text", "label"], ["a", "x"]]
    sheets = {"notes": [["hello"]] * 5, "empty": [], "old": table * 2, "data": table}
    assert events(save(workbook(hidden=["old"], **sheets)), config()) == [
        {"text": "a", "label": "x"}
    ]
    (warning,) = warnings.messages
    assert "the sheet 'data', and not 'notes'." in warning


def test_a_merged_cell_holds_for_each_row_that_it_spans(save):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B2:C2", "Tickets")
        sheet.write_row("B3", ["text", "label"])
        sheet.write_column("B4", ["a", "b", "", "c", "d"])
        sheet.merge_range("C4:C7", "x")
        sheet.merge_range("B9:B10", "e")
        sheet.merge_range("C9:C10", "y")
    rows = [(row["text"], row["label"]) for row in events(save(file.getvalue()), config())]
    assert rows == [("a", "x"), ("b", "x"), ("c", "x"), ("d", ""), ("e", "y")]


def opendocument(*rows):
    """Each row is the XML of a `table-row`, from its attributes on."""
    prefixes = (f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
    table = "".join(f"<table:table-row {row}</table:table-row>" for row in rows)
    content = f"""<office:document-content {" ".join(prefixes)}><office:body><office:spreadsheet>
        <table:table table:name="data">{table}</table:table>
        </office:spreadsheet></office:body></office:document-content>"""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    return file.getvalue()


def cell(text, rows=1):
    attributes = f'office:value-type="string" table:number-rows-spanned="{rows}"'
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def test_so_does_one_in_an_opendocument_file(save):
    margin = '><table:table-cell table:number-columns-repeated="2"/>'
    file = opendocument(
        f'table:number-rows-repeated="3"{margin}',
        margin + cell("text") + cell("label"),
        margin + cell("a", rows=2) + cell("w"),
        margin + "<table:covered-table-cell/>" + cell("x", rows=3),
        f'table:number-rows-repeated="2"{margin}{cell("b")}<table:covered-table-cell/>',
        margin + cell("c"),
    )
    rows = [(row["text"], row["label"]) for row in events(save(file), config())]
    assert rows == [("a", "w"), ("a", "x"), ("b", "x"), ("b", "x"), ("c", "")]


def test_a_damaged_opendocument_file_is_refused(save):
    with pytest.raises(Fatal, match="no workbook that can be read"):
        events(save(opendocument(">" + cell("text", rows="many"))), config())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_a_small_workbook_that_unpacks_past_the_limit_is_refused(save):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", "a"])
        sheet.write("XFD5000", 1)
    with pytest.raises(Fatal, match="cannot be unpacked in 1 GiB"):
        events(save(file.getvalue()), config())


def test_a_zip_archive_is_no_workbook(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "text\na\n")
    with pytest.raises(Fatal, match="Unpack a zip archive"):
        events(path)
