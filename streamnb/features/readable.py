"""The text that a person would read in a field, for every feature that is made from text."""

from types import NoneType
from typing import Any

from streamnb.fields import values as read
from streamnb.fields.field import Field
from streamnb.text.mail import own_words
from streamnb.text.markup import is_html, shown_text


def readable_texts(field: Field, mail: bool = False) -> list[str]:
    """One for each row, which is empty only where the field is. Bad values become its faults."""
    is_plain = field.types <= {str, NoneType}
    texts = [value or "" for value in field.values] if is_plain else field.read(read.text)
    if not mail and "<" not in "".join(texts):
        return texts
    return [
        _of_value(value, text, mail) if text and (mail or "<" in text) else text
        for value, text in zip(field.values, texts, strict=True)
    ]


def _of_value(value: Any, text: str, mail: bool) -> str:
    """Each text of a list is a page or a mail of its own."""
    parts = read.flattened(value) if isinstance(value, list) else [text]
    return "\n".join(_readable(part, mail) for part in parts) or " "


def _readable(text: str, mail: bool) -> str:
    """A mail that has no words of its own is read whole."""
    if is_html(text):
        return (mail and own_words(shown_text(text, quotes=False))) or shown_text(text)
    return (mail and own_words(text)) or text
