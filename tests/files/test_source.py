import gzip
import io
import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from streamnb.errors import Fatal, Reason
from streamnb.files import read_file, source
from tests.files.reading import config, events, numbered


@pytest.fixture
def live(monkeypatch):
    """Write to standard input, and get the next batch while the pipe is still open."""
    reading, writing = os.pipe()
    with (
        os.fdopen(reading) as stdin,
        ThreadPoolExecutor(1) as pool,
        os.fdopen(writing, "wb", buffering=0) as pipe,
    ):
        monkeypatch.setattr("sys.stdin", stdin)
        batches = read_file(Path("-"), config())

        def send(data):
            pipe.write(data)
            return pool.submit(next, batches).result(timeout=20).events

        yield send


def test_a_json_line_does_not_wait_for_the_next(live):
    assert live(b"{}\n") == [b"{}"]
    assert live(b'{"a": 1}\n{"b"') == [b'{"a": 1}']
    assert live(b": 2}\n") == [b'{"b": 2}']


def test_a_row_does_not_wait_for_the_next_to_close_its_quote(live):
    assert live(b'text,id\na,1\n"b\n') == [{"text": "a", "id": "1"}]
    assert live(b'c",2\n') == [{"text": "b\nc", "id": "2"}]


def test_flushed_gzip_does_not_wait(live):
    packer = zlib.compressobj(wbits=31)
    for line in (b'{"text": "a"}', b'{"text": "b"}'):
        assert live(packer.compress(line + b"\n") + packer.flush(zlib.Z_SYNC_FLUSH)) == [line]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_named_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(path.write_bytes, gzip.compress(b"x\n1,234\n2,5\n".replace(b"\n", b";\n")))
        assert events(path, config({"x": "number"})) == [{"x": "1.234"}, {"x": "2.5"}]


@pytest.mark.parametrize("block", [1, 2, 3, 7])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_where_the_reads_end_makes_no_difference(monkeypatch, block, encoding):
    content = 'Title\r\n\r\ntext,id\r\n"é\r\n\r\nè",1\r\nü,2'.encode(encoding)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    monkeypatch.setattr(source, "BLOCK", block)
    assert numbered(Path("-"), config()) == [
        (4, {"text": "é\n\nè", "id": "1"}),
        (7, {"text": "ü", "id": "2"}),
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_progress_counts_the_bytes_on_disk(save, pack):
    path = save(pack(b"".join(b'{"n": %d}\n' % n for n in range(60_000))))
    counts = []
    assert len(events(path, progress=counts.append)) == 60_000
    assert counts == sorted(counts)
    assert counts[0] < counts[-1] == path.stat().st_size


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "I paid £40 for this and was charged £5 twice"),
        ("cp1252", "Win £100 now"),
        ("cp1252", "£££ to win"),
        ("cp1252", "only 100£"),
        ("cp1252", "Café Nero £5.20"),
        ("cp1250", "Ł. Wałęsa z Gdańska i PAWEŁ 5"),
        ("cp1252", "Café crème très bon"),
        ("cp1252", "mañana señor ¿qué?"),
        ("cp1252", "Müller Straße größer"),
        ("cp1252", "it’s “fine” – 5 €"),
        ("cp1250", "Příliš žluťoučký kůň"),
        ("cp1250", "Łukasz zapłacił"),
        ("cp1251", "Привет как дела"),
        ("cp932", "こんにちは、世界です"),
        ("gbk", "你好,我的卡还没有到"),
    ],
)
def test_code_pages_need_no_option_but_the_guess_is_named(save, caplog, encoding, text):
    path = save(f"text;id\n{text};1\n".encode(encoding))
    assert events(path) == [{"text": text, "id": "1"}]
    assert "use --encoding" in caplog.text


def test_a_code_page_may_first_show_late(save):
    path = save(("text\n" + f"{'plain ' * 200}\n" * 1000 + "Win £100 now\n").encode("cp1252"))
    assert events(path, config())[-1] == {"text": "Win £100 now"}


def test_bytes_that_are_no_text_cost_their_row(save):
    path = save("text\ncafé\n".encode() + b"caf\xe9\nok\n")
    expected = [{"text": "café"}, Reason.INVALID_UTF8, {"text": "ok"}]
    assert events(path, config(), encoding="utf-8") == expected


@pytest.mark.parametrize("content", [b"", b"\n \n", b"\xef\xbb\xbf", b"text,label\n"])
def test_a_file_with_no_rows_yields_nothing(save, content):
    assert list(read_file(save(content), config())) == []


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"PK\x03\x04\x14\0\0\0", {}, "no workbook.*as CSV"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", {}, "no workbook.*as CSV"),
        (b"PAR1\x15\0\0\0", {}, "Parquet data cannot be read"),
        (gzip.compress(b"text\nhello\n", mtime=0)[:-6], {}, "cut short"),
        (b"% Loans\r\n%\r\n\r\n@RELATION loans\r\n", {}, "ARFF, which is not read"),
        (b'\xef\xbb\xbf<?xml version="1.0"?><rows/>', {}, "XML, which is not read"),
        (b"<html>\n<table>", {}, "HTML, which is not read"),
        (b"OFXHEADER:100\n", {}, "OFX"),
        (b"text\n", {"encoding": "klingon"}, "'klingon' is not an encoding"),
        (b"text\n", {"encoding": "hex"}, "'hex' is not an encoding"),
    ],
)
def test_faults_of_the_whole_file(save, content, options, cause):
    with pytest.raises(Fatal, match=f"sample: .*{cause}"):
        events(save(content), **options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(Fatal, match=r"absent\.csv: cannot be read"):
        events(tmp_path / "absent.csv")


def test_a_stray_byte_deep_in_utf8_costs_its_row(save):
    path = save(("text\n" + "café\n" * 30).encode() + b"caf\xe9\n")
    assert events(path, config()) == [{"text": "café"}] * 30 + [Reason.INVALID_UTF8]
