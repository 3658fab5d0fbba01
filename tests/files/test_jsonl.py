import gzip

import pytest

from streamnb.errors import Fatal, Reason
from streamnb.files import read_file
from streamnb.files.rows import MAX_ROW
from tests.files.reading import config, events, numbered

A, B = '{"text": "café\u2028"}', '{"text": "b, c"}'


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_lines_come_as_utf8_with_their_numbers(save, encoding, end, pack):
    path = save(pack(end.join([A, "", "  ", B]).encode(encoding)))
    assert numbered(path) == [(1, A.encode()), (4, B.encode())]


def test_a_named_code_page_is_converted(save):
    path = save('{"text": "£"}'.encode("cp1252"))
    assert events(path, encoding="cp1252") == ['{"text": "£"}'.encode()]


def test_joined_files_lose_each_byte_order_mark(save):
    assert events(save(f"\ufeff{A}\n\ufeff{B}\n")) == [A.encode(), B.encode()]


@pytest.mark.parametrize(
    "first", [b"oops", b"a,b\nc,d", b'{"text": "x",', b"{", b"[", b"[1]", b"[{}]", b"caf\xe9"]
)
def test_a_broken_start_changes_nothing_after_it(save, first):
    path = save(first + f"\n{A}\n".encode())
    assert events(path, config()) == [*first.split(b"\n"), A.encode()]


def test_a_file_named_jsonl_is_never_a_table(save):
    assert events(save("oops\n", "a.jsonl"), config()) == [b"oops"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n  "text": "a"\n}\n{\n  "text": "b"\n}\n', "pretty-printed"),
        (f'{{"rows": [\n{B},\n{B}\n]}}', "pretty-printed"),
    ],
)
def test_other_json_is_named(save, content, cause):
    with pytest.raises(Fatal, match=cause):
        events(save(content))


def test_a_line_past_the_limit_is_one_bad_row(save):
    longest = b'{"text": "' + b"x" * (MAX_ROW - 12) + b'"}'
    path = save(b"\n".join([longest, longest + b" " * MAX_ROW, B.encode()]))
    assert events(path) == [longest, Reason.TOO_LARGE, B.encode()]


def test_batches_are_bounded_in_rows_and_bytes(save):
    assert [len(rows.lines) for rows in read_file(save(f"{B}\n" * 7), size=3)] == [3, 3, 1]
    path = save(f'{{"text": "{"x" * 100_000}"}}\n' * 200)
    sizes = [sum(map(len, rows.events)) for rows in read_file(path)]
    assert max(sizes) < 16 << 20 < sum(sizes)
