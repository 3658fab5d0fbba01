"""`text`: the words of a string."""

from typing import Any, ClassVar, Literal

import pydantic

from streamnb.columns import Tokens
from streamnb.compiled.arrays import Bools, Ints
from streamnb.features.base import Alpha, BaseFeature, MaxTokens, MaxValues, Spelled
from streamnb.features.readable import readable_texts
from streamnb.fields import values as read
from streamnb.fields.field import Field, truths
from streamnb.model.bayes.families.multinomial import Multinomial
from streamnb.model.shape import Shape
from streamnb.text.format_1 import tokenise_as_format_1
from streamnb.text.tokens import tokenise


class TextFeature(BaseFeature):
    type: Literal["text"]
    alpha: Alpha = 0.1
    ngrams: int = pydantic.Field(1, ge=1, le=2)
    case_sensitive: bool = False
    mail: bool = False
    max_values: MaxValues = 1_000_000
    max_tokens: MaxTokens = 500

    MEANING: ClassVar[set[str]] = {"ngrams", "case_sensitive"}

    def definition(self) -> dict[str, Any]:
        """Stored definitions name `mail` only where it is on."""
        return super().definition() | ({"mail": True} if self.mail else {})

    def column(self, field: Field) -> tuple[Tokens, Bools]:
        texts = readable_texts(field, self.mail)
        present = truths(texts)
        return tokenise(texts, self.case_sensitive, self.ngrams), present

    def column_as_format_1(self, field: Field) -> Tokens:
        return tokenise_as_format_1(field.read(read.text), self.case_sensitive, self.ngrams)

    def column_as_format_2(self, field: Field) -> Tokens:
        """With any markup."""
        return tokenise(field.read(read.text), self.case_sensitive, self.ngrams)

    def family(self) -> Multinomial:
        shape = Shape.WORDS if self.ngrams == 1 else Shape.WORDS_AND_PAIRS
        return Multinomial(shape, self.alpha, self.max_values, self.max_tokens)

    def json_type(self) -> Any:
        return str | list[str | None] | None

    def spell(self, column: Tokens, entries: Ints, values: list[Any]) -> Spelled:
        return None, column.spell(entries)
