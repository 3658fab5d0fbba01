"""The compiled reader of lists of numbers agrees with Python's."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw
from pytest import approx

from streamnb.fields.json_numbers import numbers_in

NUMBER = st.from_regex(
    r"-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?", fullmatch=True
)
SPACE = st.text(" \t\r\n", max_size=2)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(SPACE, NUMBER, SPACE).map("".join), min_size=1, max_size=6))
def test_any_spelling_of_a_number(items):
    text = f"[{','.join(items)}]"
    assert numbers_in(Raw(text)).tolist() == approx(json.loads(text), rel=1e-14, abs=0)


@pytest.mark.parametrize(
    "text",
    ["[]", "1", '"[1]"', "[1,null]", "[[1]]", '[1,"2"]', "[1e-320]", "[1e99999999999999999999]"],
)
def test_all_else_is_left_to_the_general_parser(text):
    assert numbers_in(Raw(text)) is None
