"""The tokens of a `text` feature in format 1, brought to today's spelling.

Each stored token becomes one token, so every count and total stays. Two sorts keep their spelling:
a word of which nothing would be left, and a token too long for its key, of which a table has only
the start and a hash. Tables, lessons and held events all follow this rule, so they still agree.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from streamnb.columns import Tokens
from streamnb.compiled.ragged import Ragged
from streamnb.text.characters import kind_in_word
from streamnb.text.normal_form import normalised
from streamnb.text.spelling import respell
from streamnb.text.tokens import split
from streamnb.text.utf8 import CODE_POINTS

KEY_BYTES = 32


def tokenise_as_format_1(texts: Sequence[str], case_sensitive: bool, ngrams: int) -> Tokens:
    """What a migrated model holds of texts that it learned in format 1."""
    folded = [text if text.isascii() else normalised(text, case_sensitive) for text in texts]
    kinds = np.zeros(CODE_POINTS, np.uint8)
    for character in set().union(*folded):
        kinds[ord(character)] = kind_in_word(character)
    starts, source = Ragged.of([text.encode() for text in folded])
    return respell_column(split(starts, source, kinds, case_sensitive, ngrams), case_sensitive)


def respell_column(tokens: Tokens, case_sensitive: bool) -> Tokens:
    if tokens.text.max(initial=0) < 0x80:
        return tokens
    stored = Ragged(tokens.spans, tokens.text).rows()
    liable = [token for token in set(stored) if len(token) <= KEY_BYTES and not token.isascii()]
    changes = dict(zip(liable, respelled(liable, case_sensitive), strict=True))
    spans, text = Ragged.of([changes.get(token, token) for token in stored])
    return tokens._replace(spans=spans, text=text)


def respelled(tokens: list[bytes], case_sensitive: bool) -> list[bytes]:
    """A token is one word, or two with a space between them."""
    words = [word for token in tokens for word in token.split(b" ")]
    spelled = Ragged(*respell(*Ragged.of(words), case_sensitive)).rows()
    kept = (new or old for new, old in zip(spelled, words, strict=True))
    return [b" ".join(islice(kept, token.count(b" ") + 1)) for token in tokens]
