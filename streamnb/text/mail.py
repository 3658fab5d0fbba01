"""What the writer of a mail has written in it: no quoted replies, and no signature."""

import re

_WROTE = "wrote|schrieb|écrit|escribió|escreveu|scritto|schreef|skrev|napisał|napsal|написал|写道"
_FROM = "from|von|de|da|van|fra|från|od|от|差出人|发件人"
_FORWARDED = (
    r"(?:begin\ )?forwarded\ message | weitergeleitete\ nachricht | message\ transféré"
    r"| mensaje\ reenviado | mensagem\ encaminhada | messaggio\ inoltrato | doorgestuurd\ bericht"
)
_CLOSINGS = (
    r"(?:(?:best|kind|warm|with\ best|with\ kind)\ )?regards | best\ wishes | (?:yours\ )?sincerely"
    r"| mit\ freundlichen\ grü(?:ß|ss)en | (?:viele|beste|freundliche)\ grü(?:ß|ss)e"
    r"| (?:bien\ )?cordialement | un\ saludo | saludos\ cordiales | aten(?:ta|ciosa)mente"
    r"| (?:cordiali|distinti)\ saluti | met\ vriendelijke\ groet(?:en)? | с\ уважением"
)
# "On 3 May, Ann wrote:", which may be wrapped at an address. The bounds keep the search linear.
_ATTRIBUTION = rf"""(?=.*+(?<=[:：<>])) (?=.{{0,200}}\d)
    (?: .{{0,200}} (?:<|<\S{{1,100}}>) \n )?
    (?=.{{0,250}}[:：]$) .*? (?:{_WROTE}) .*"""

# Each match starts with the break before its line, which is found far sooner than a ^.
_FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
_QUOTE = re.compile(rf"\n (?:{_ATTRIBUTION}\n)? >.*", _FLAGS)
# What is forwarded is the matter of the mail. Without its first line, its header ends nothing.
_FORWARD = re.compile(rf"\n [-\ ]* (?:{_FORWARDED}) [-:\ ]* \n (?:{_FROM})\ ?: .*", _FLAGS)
_END = re.compile(
    rf"""\n(?: --$
        | (?:{_CLOSINGS}) [,.!]? $
        | (?:sent\ from\ my|get\ outlook\ for) (?:\ \w+){{1,3}} $
        # With no quote under it, only the time of day tells it from "On 3 May I wrote this:"
        | (?=.{{0,200}}\d[:.]\d\d) {_ATTRIBUTION}
        # The header of an earlier mail, perhaps under a ruler
        | (?:[-_]{{3}}.*\n)?
          \*?(?:{_FROM})\ ?[:：].* (?:\n\*?\w[\w\ -]{{0,20}}[:：].*){{2}}
    )""",
    _FLAGS,
)
_WORD = re.compile(r"\w")


def own_words(mail: str) -> str:
    """Quoted lines are left out, as is all from the signature or an earlier mail on.

    A mark that has no word before it ends nothing, so a mail may start with its own header.
    """
    text = "\n" + "\n".join(filter(None, map(str.strip, mail.splitlines())))
    if "\n>" in text:
        text = _QUOTE.sub("", text)
    text = _FORWARD.sub("", text)
    first_word = _WORD.search(text)
    if first_word is None:
        return ""
    end = _END.search(text, first_word.end())
    return text[1 : end.start() if end else None]
