"""The form in which labels, categories and tokens are compared."""

import re
import unicodedata

_MAYBE_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30}")


def normalised(text: str, case_sensitive: bool) -> str:
    if len(text) > 512:
        # Normalising sorts each run of combining marks, in quadratic time. As in Unicode's
        # stream-safe format, a grapheme joiner breaks up runs that no language has.
        text = _MAYBE_MARKS.sub("\\g<0>\u034f", text)
    text = unicodedata.normalize("NFKC", text)
    return text if case_sensitive else text.casefold()
