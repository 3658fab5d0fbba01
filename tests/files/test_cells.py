import pytest

from streamnb.config import Config
from streamnb.errors import Fatal
from tests.files.reading import config, events


@pytest.fixture
def labels(save):
    def labels(cells, settings=None):
        quoted = (cell.replace('"', '""') for cell in cells)
        path = save("text,label\n" + "".join(f'a,"{cell}"\n' for cell in quoted))
        return [event["label"] for event in events(path, settings or config())]

    return labels


@pytest.mark.parametrize("null", ["NULL", "null", "\\N", "#N/A", "#REF!", "<NA>", "NaN", "(null)"])
def test_a_null_is_missing_in_every_role(save, null):
    settings = config({"n": "number", "c": "category", "k": "counts"}, time="t")
    path = save("id,label,n,c,k,t\n" + ",".join([null] * 6))
    empty = [dict.fromkeys(["id", "label", "n", "c", "k", "t"], "")]
    assert events(path, settings) == events(path) == empty


def test_text_and_other_columns_keep_the_word_null(save):
    assert events(save("text,note\nNULL,NULL\n\\N,x\n"), config()) == [
        {"text": "NULL", "note": "NULL"},
        {"text": "", "note": "x"},
    ]


def test_a_class_that_the_config_names_is_beyond_doubt(labels, warnings):
    classes = ["null", "NA", "[]", "a", "a,b"]
    settings = Config(name="test", features={"text": "text"}, model={"classes": classes})
    assert labels(classes, settings) == classes
    assert not warnings.messages


@pytest.mark.parametrize("cell", ['["a", "b"]', "['a', 'b']"])
def test_a_list_of_labels_stays_a_list(labels, cell):
    assert labels([cell]) == [["a", "b"]]


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["EU", "NA", "NA"], '"NA" is read as a class'),
        (["fuel", "(not set)"], '"(not set)" is read as a class'),
        (["fuel", "UNLABELED"], '"UNLABELED" is read as a class'),
        (["a,b", "b, a", "a"], "look like lists"),
        (["a", "a;b"], "look like lists"),
        (["a|b", "b"], "look like lists"),
        (["{a,b}", "{a}"], "look like lists"),
        (["[2, 7]", "[7]"], "look like lists"),
        (["Food, drink", "Food, pets", "[0, 10]", "[10, 20]", "[bug]"], None),
    ],
)
def test_a_label_in_doubt_is_a_class_with_one_warning(labels, warnings, cells, warning):
    assert labels(cells) == cells
    assert [warning in message for message in warnings.messages] == [True] * bool(warning)


@pytest.mark.parametrize("settings", [None, config({"Tags": "counts"}), config({"Tags": "text"})])
def test_repeated_columns_are_one_list(save, settings):
    rows = events(save("Tags,id,Tags,Tags\na,1,,b c\n,2,NULL,\n"), settings)
    assert rows == [{"Tags": ["a", "b c"], "id": "1"}, {"Tags": [], "id": "2"}]


def test_a_list_may_have_a_single_column(save):
    path = save("""tags,id\na,1\n"['a', 'b']",2\n"a,b",3\n,4\n""")
    rows = events(path, config({"tags": "counts"}))
    assert [row["tags"] for row in rows] == [["a"], ["a", "b"], "a,b", ""]


def test_a_single_value_cannot_come_from_two_columns(save):
    with pytest.raises(Fatal, match="could both be 'label'"):
        events(save("text,label,label\na,b,c\n"), config())


def test_a_file_needs_no_retractions(save):
    assert events(save("text,id\na,1\n"), config(retract="undo")) == [{"text": "a", "id": "1"}]


def test_whole_dollars_need_no_other_cell_and_two_currencies_get_a_warning(save, warnings):
    rows = events(save('x,id\n"$1,234",1\n€5,2\n'), config({"x": "number"}))
    assert [row["x"] for row in rows] == ["1234", "5"]
    assert warnings.messages == ["x has amounts in $ and €. They are read as numbers, unconverted."]


def test_only_what_serves_as_a_number_alone_becomes_a_float(save):
    features = {"x": "number", "y": "number", "c": {"type": "category", "field": "y"}}
    path = save("id,x,y,z\n1.50,1.50,1.50,1.50\n2,,2,2\n")
    assert events(path, config(features), floats=True) == [
        {"id": "1.50", "x": 1.5, "y": "1.50", "z": "1.50"},
        {"id": "2", "x": None, "y": "2", "z": "2"},
    ]


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("other", ["7", "2.5", "2,5", "1.234.567", "$5"])
def test_floats_are_the_numbers_that_the_text_spells(save, delimiter, other):
    path = save(f'x{delimiter}y\n1.234{delimiter}"{other}"\n')
    settings = config({"x": "number", "y": "number"})
    (text,), (floats,) = events(path, settings), events(path, settings, floats=True)
    if isinstance(text, dict):
        assert list(map(float, floats.values())) == list(map(float, text.values()))
    else:
        assert floats == text


def test_what_predictions_include_keeps_its_text_and_may_be_absent(save):
    output = {"include": ["x", "note", "tag", "region"]}
    settings = Config(name="test", features={"x": "number"}, output=output)
    path = save("x,Note,tag,tag\n1.50,NULL,a,b\n")
    assert events(path, settings, floats=True) == [{"x": "1.50", "note": "NULL", "tag": ["a", "b"]}]
