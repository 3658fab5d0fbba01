"""HTML, mail, accents and look-alike letters."""

import pytest

from streamnb.errors import Fatal
from streamnb.features.readable import readable_texts
from streamnb.fields.field import Field
from streamnb.text.folding import folded
from streamnb.text.tokens import tokenise
from tests.support import Stream, config_of


def read(value, mail=False):
    (text,) = readable_texts(Field("body", [value]), mail)
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("<html><head><title>T</title><style>p {color: red}</style></head><p>hi", "hi"),
        ("<p>a</p><script>alert(1)</script><!-- note --><p>b</p>", "a b"),
        ("fr<b>ee</b> caf&eacute;&nbsp;&amp; more", "free café & more"),
        ("one<br>two<BR />three", "one two three"),
        ("<table><tr><td>a<td><table><tr><td>b<p>c</p>d</table></table>", "a b c d"),
        ("<p>a</p><button>b</button><button>c</button><select><option>d<option>e", "a b c d e"),
        ('<p>a<span style="DISPLAY: none">b</span><i hidden>c</i></p>', "a"),
        ('<p style="border: none; overflow: hidden">a</p>', "a"),
        ('<a href="https://u@Pay.example:8/x?y=1">here</a>!', "here pay.example !"),
        ('<a href="https://pay.example/x">pay.example</a>', "pay.example"),
        ('<a href="#top">a</a> <a href="http://[">b</a> <a href>c</a>', "a b c"),
        ("<p class=MsoNormal>a<o:p></o:p></p>", "a"),
        ("<p>1 < 2</p>", "1 < 2"),
        (["<p>a</p>", "b<c and d>e"], "a b<c and d>e"),
    ],
)
def test_html_is_read_as_the_text_that_it_shows(html, shown):
    assert read(html) == shown


@pytest.mark.parametrize(
    "text",
    [
        "if a<b and c>d then",
        "I <3 it",
        "Ann <ann@example.org>, <p@example.org> and <https://example.org>",
        "List<String> x; <unknown>; a <div> is a block",
        "<order><sum>3</sum></order>",
        "R&amp;D <",
    ],
)
def test_a_stray_bracket_changes_nothing(text):
    assert readable_texts(Field("body", [text, None])) == [text, ""]


@pytest.mark.parametrize(
    "words",
    [
        "my <script> fails, so refund",
        "the <title> and <textarea rows=2> are cut",
        "List<String> from Ann <ann@example.org>",
        "a<b and c>d",
    ],
)
def test_prose_with_some_html_keeps_what_only_looks_like_a_tag(words):
    assert read(f"See<br>{words} <o:p></o:p><I>now</i>") == f"See {words} now"


def test_a_page_that_shows_nothing_is_still_an_event():
    stream = Stream({"body": "text"})
    stream.feed([{"body": "<img src=a.png>", "label": "spam"}, {"body": ["<p>", 3]}])
    assert stream.predict({"body": "<br>"})["model"]["examples"] == 1
    assert [line for line, _ in stream.dead_letters] == [2]


HEADER = "From: Ann\nSent: Monday\nTo: Bo\n\n"


@pytest.mark.parametrize(
    ("mail", "own"),
    [
        ("help\n-- \nAnn\nSave paper", "help"),
        ("help\r\n\r\nKind regards,\r\nAnn", "help"),
        ("help\n\nSent from my iPhone", "help"),
        ("help\n\nOn 3 May, Ann wrote:\n\n> old\n> -- \n> Ann", "help"),
        ("On 3 May, Ann <\nann@example.org> wrote:\n> a?\nyes\n> b?\nno", "yes no"),
        ("order 66 is late\nOn 3 May at 9:15, Ann wrote:\nold", "order 66 is late"),
        ("Hi\nOn 3 May I wrote this:\nhelp", "Hi On 3 May I wrote this: help"),
        ("Hilfe\nAm 3. Mai schrieb Ann:\n> alt", "Hilfe"),
        (f"help\n-----Original Message-----\n{HEADER}old", "help"),
        (f"help\n________\n{HEADER}old", "help"),
        (f"{HEADER}help\n-- \nAnn", "From: Ann Sent: Monday To: Bo help"),
        (f"FYI\n--- Forwarded message ---\n{HEADER}help", "FYI Sent: Monday To: Bo help"),
        ("my boss wrote:\nfix it -- now\nfrom: home", "my boss wrote: fix it -- now from: home"),
        ("> only a quote", "> only a quote"),
        (["a\n-- \nAnn", "b\n-- \nBo"], "a b"),
        ('<p>yes</p><blockquote type="cite">a?</blockquote><p>no</p>', "yes no"),
        ('<p>help</p><div class="gmail_signature"><a href="//a.example">A</a></div>', "help"),
        ("<p>help</p><template id=Signature>Ann</template>", "help"),
        ("<table><tr><td>help<br>-- <br>Ann</td></tr></table>", "help"),
        ('<blockquote class="gmail_quote">only a quote</blockquote>', "only a quote"),
    ],
)
def test_mail_leaves_out_quotes_and_the_signature(mail, own):
    assert read(mail, mail=True) == own


def test_counts_that_were_made_without_mail_do_not_serve_with_it():
    stream = Stream({"body": "text"})
    stream.feed([{"body": "a", "label": "x"}])
    with pytest.raises(Fatal, match="learned with mail = false, but the config now says true"):
        stream.change_config(config_of({"body": {"type": "text", "mail": True}}))


def fold(text, **options):
    tokens = folded(tokenise([text], **options))
    return tokens.spell(tokens.counts.nonzero()[0])


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("Příliš žluťoučký", "prilis zlutoucky"),
        ("zapłacił Søren encyclopædia þú", "zaplacil soren encyclopaedia thu"),
        ("được tiền", "duoc tien"),
        ("c̸a̸s̸h̸", "cash"),
        ("саsinо рау", "casino pay"),  # Cyrillic
        ("ВОNUS САЅН", "bonus cash"),
        ("ρrize νiagra ΖΕRΟ", "prize viagra zero"),  # Greek
        ("ᴄᴀꜱʜ", "cash"),
        ("пpивeт ещё", "привет еще"),  # the first has Latin letters
        ("καλημέρα", "καλημερα"),
        ("שָׁלוֹם", "שלום"),
    ],
)
@pytest.mark.parametrize("ngrams", [1, 2])
def test_spellings_that_fold_to_one(written, plain, ngrams):
    assert fold(written, ngrams=ngrams) == fold(plain, ngrams=ngrams)


@pytest.mark.parametrize(
    ("one", "other"), [("がき", "かき"), ("कुल", "कल"), ("ดี", "ดู"), ("각", "가"), ("é1 rn", "el m")]
)
def test_different_words_stay_apart(one, other):
    assert set(fold(one)).isdisjoint(fold(other))


def test_folding_keeps_case_emoji_and_rows():
    assert fold("École 👩‍💻", case_sensitive=True) == ["Ecole", "👩‍💻"]
    assert folded(tokenise(["é a", "", "b"])).bounds.tolist() == [0, 2, 2, 3]


def test_ascii_is_not_copied():
    tokens = tokenise(["plain words"])
    assert folded(tokens) is tokens


@pytest.mark.parametrize("ngrams", [1, 2])
@pytest.mark.parametrize("size", [1, 100])
def test_the_blend_decides_where_only_another_spelling_was_learned(ngrams, size):
    stream = Stream({"body": {"type": "text", "ngrams": ngrams}})
    examples = [{"body": "my účet", "label": "a"}, {"body": "my prize", "label": "b"}] * 5
    asked = [{"body": text} for text in ("my ucet", "my рrizе", "my účet", "my new prize")]
    predictions = stream.feed(examples + asked, size)
    assert [each["prediction"] for each in predictions] == ["a", "b", "a", "b"]
    assert [each["model"]["refined"] for each in predictions] == [True, True, False, False]
    assert predictions[0]["log_scores"] == stream.scores({"body": "my"})
