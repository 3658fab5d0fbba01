"""HTML as the text that it shows."""

import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from turbohtml import Element

_COMMON_TAGS = (
    "a|b|blockquote|body|center|code|div|em|font|h[1-6]|head|html|i|li|ol|p|pre|script|small|span"
    "|strong|style|sub|sup|table|td|tr|u|ul"
)
# What plain text does not have by chance, as it has "a<b and c>d" or "Ann <ann@example.org>".
_TAG = re.compile(
    rf"""<(?: /(?:{_COMMON_TAGS})>
            | (?:br|hr|html|li|p) \s?/?>
            | !doctype\s+html
            | (?:{_COMMON_TAGS}|br|img) \s+ (?:alt|class|dir|href|lang|src|style|xmlns)=
        )""",
    re.IGNORECASE | re.VERBOSE,
)
_START_TAG = re.compile(r"<([a-z][^\s/<>]*)", re.IGNORECASE)
_END_TAG = re.compile(r"</([^\s/<>]+)")
_NEED_NO_END = {"br", "col", "dd", "dt", "hr", "img", "li", "meta", "p", "td", "th", "tr", "wbr"}
_HIDING = re.compile(r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
# Mail is laid out with tables. In a grid, a cell's lines would be joined, and nested cells' words.
# So would the words of controls that stand side by side.
_KEPT_APART = "table, caption, thead, tbody, tfoot, tr, th, td, button, option"
# How Apple Mail, Thunderbird, Gmail, Yahoo and Outlook mark what the writer has not just written.
_MAIL_EXTRAS = (
    "blockquote[type=cite], .moz-signature, blockquote.gmail_quote, .gmail_signature, "
    ".yahoo_quoted, #Signature"
)


def is_html(text: str) -> bool:
    return "<" in text and _TAG.search(text) is not None


def shown_text(html: str, quotes: bool = True) -> str:
    """Each link is followed by its host. Without `quotes`, each quote or signature is a ">"."""
    import turbohtml  # here, so that plain text does not wait for it

    if not html.lstrip().startswith("<"):
        html = _with_mentions_escaped(html)
    page = turbohtml.parse(html, positions=False).remove("template, [hidden]")
    for element in page.select("[style*=none i], [style*=hidden i]"):
        if _HIDING.search(element.attr("style") or ""):
            element.decompose()
    for link in page.select("a[href]"):
        if host := _unshown_host(link):
            link.append(turbohtml.Text(f" {host} "))
    for element in () if quotes else page.select(_MAIL_EXTRAS):
        element.tag = "div"
        element.set_text(">")
    for element in page.select(_KEPT_APART):
        element.tag = "div"
    return page.to_text()


def _with_mentions_escaped(prose: str) -> str:
    """A tag that is never closed is text, as in "List<String>" or "my <script> fails".

    A browser would drop the first, and all that follows the second.
    """
    markup = _NEED_NO_END.union(_END_TAG.findall(prose.lower()))
    return _START_TAG.sub(lambda m: m[0] if m[1].lower() in markup else f"&lt;{m[1]}", prose)


def _unshown_host(link: "Element") -> str | None:
    try:
        host = urlsplit((link.attr("href") or "").strip()).hostname
    except ValueError:
        return None
    return None if host and host in link.text.lower() else host
