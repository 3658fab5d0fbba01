"""What the writer of a mail has written in it: no quoted replies, and no signature."""

import re

_WROTE = "wrote|schrieb|écrit|escribió|escreveu|scritto|schreef|skrev|napisał|napsal|написал|写道"
_FROM = "from|von|de|da|van|fra|från|od|от|差出人|发件人"
_CLOSINGS = (
    r"(?:(?:best|kind|warm|with\ best|with\ kind)\ )?regards | best\ wishes | (?:yours\ )?sincerely"
    r"| mit\ freundlichen\ grü(?:ß|ss)en | (?:viele|beste|freundliche)\ grü(?:ß|ss)e"
    r"| (?:bien\ )?cordialement | (?:un\ )?saludos?(?:\ cordiales)? | aten(?:ta|ciosa)mente"
    r"| (?:cordiali|distinti)\ saluti | met\ vriendelijke\ groet(?:en)? | с\ уважением"
)
# "On 3 May, Ann wrote:", which may be wrapped after an address. The bounds keep the search linear.
_ATTRIBUTION = rf"""(?=.{{0,200}}\d)
    (?: .{{0,200}} (?:<|<\S{{1,100}}>) \n )?
    (?=.{{0,250}}[:：]$) .*? (?:{_WROTE}) .*"""

_FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
_QUOTE = re.compile(rf"^(?:{_ATTRIBUTION}\n)? >.*", _FLAGS)
_END = re.compile(
    rf"""^(?: --$
        | (?:{_CLOSINGS}) [,.!]? $
        | (?:sent\ from\ my|get\ outlook\ for) (?:\ \w+){{1,3}} $
        | {_ATTRIBUTION}
        # The header of an earlier mail, perhaps under a ruler or "Begin forwarded message:"
        | (?:[-_]{{3}}.*\n | (?=.*forwarded).*:\n)?
          \*?(?:{_FROM})\ ?[:：].* (?:\n\*?\w[\w\ -]{{0,20}}[:：].*){{2}}
    )""",
    _FLAGS,
)
_WORD = re.compile(r"\w")


def own_words(mail: str) -> str:
    """Quoted lines are left out, as is all from the signature or an earlier mail on.

    A mark that has no word before it ends nothing, so a bare forward is read as the mail it holds.
    """
    text = "\n".join(filter(None, map(str.strip, mail.splitlines())))
    if ">" in text:
        text = _QUOTE.sub("", text)
    first_word = _WORD.search(text)
    if first_word is None:
        return ""
    for end in _END.finditer(text):
        if end.start() > first_word.start():
            return text[: end.start()]
    return text
