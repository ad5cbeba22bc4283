import re
import tomllib

import pytest

PEOPLE = ("--labels", "PER", "--threshold", 0.3)


def versions(marked):
    """`{A|B}` is A before and B after, and `{A}` becomes `[PER]`."""
    pattern = re.compile(r"\{([\w+&][^{}|]*)(?:\|([^{}]*))?\}")
    return pattern.sub(r"\1", marked), pattern.sub(
        lambda m: "[PER]" if m[2] is None else m[2], marked
    )


def test_a_page_loses_names_in_its_markup_too(redact, capsys):
    given, clean = versions(
        """<!DOCTYPE html><title>{Irene Maddock}</title><meta name=author content='{Tom Baker}'>
    <meta content="Microsoft Word 15" name="Generator"><style>p { font: Georgia }</style>
    <!--[if mso]><o:Author>{Helen Tredwell}</o:Author><![endif]--><!-- ask {Victor Hallam} -->
    <p class={Renwick|PER}>We met {Paul }<b>{Renwick|}</b> and {J&uuml;rgen&nbsp;M&uuml;ller}.
    <a href="/who?a=1&copy=2&q={Paul%20Renwick}">Here</a>
    <a data-{renwick|PER} href="/{muller}/old/{renwick}.html">too</a>.
    <img alt="A photo of {Susan Harrowgate}" src="{data:image/png;base64,UGF1bA==|data:,}"></p>
    <script type="text/template"><p title="{Tom Baker}">Ask {Clara Wennington}, it's <%= x %></p>
    </script><style>/* by {Laura Pennington} */</style><input name="surname" value="{Long}">
    <i onclick="greet('{Carl Westerby}')" data-by="&quot;{J\\u00fcrgen Foxcroft}&quot;"></i>
    <script type="application/ld+json">[{ "familyName": "{Okonkwo}" }]</script>
    <script>import { run } from "a"; // It's by {Oliver Marchbank}
    a = `Ask {Paul} or {JOHN SMITH}`; b = /"/; c = "{Henry Stanbridge}";</script>
    <script>var x = { "author": "{Emma Lockridge}", to: 'a\\n{Renwick}' };"""
    )
    assert redact(given, "a", *PEOPLE) == clean
    assert "embedded files (data: addresses) are not read" in capsys.readouterr().err


def test_a_page_is_written_in_the_charset_that_it_names(redact):
    page = '<meta charset="windows-1252"><p>Ask %s for a café.'
    assert redact((page % "Jürgen Müller").encode("cp1252"), "a.html", *PEOPLE) == (
        page % "[PER]"
    ).encode("cp1252")


@pytest.mark.parametrize("name", ["J&uuml;rgen&nbsp;M&#252;ller", r"J\u00fcrgen M\u00fcller"])
def test_escapes_in_a_text_hide_no_name(redact, name):
    text = r"<p>Hi,\n{} saved it in C:\new &amp; left.</p>"
    assert redact(text.format(name), "a.txt", "--labels", "PER") == text.format("[PER]")


def test_no_attribute_or_property_passes_unread(redact):
    given, clean = versions(
        """<a target="{+44 20 7946 0958|[PHONE]}" role="{Mary Jones}">
        <F name="Surname">{Stone}</F></a>"""
    )
    assert redact(given, "a.xml") == clean
    given, clean = versions(
        "<p class='{j@x.example|EMAIL}'><table><tr><th>Surname<td>{Rich}<th>Zip<td>{3051|[ADDRESS]}"
    )
    assert redact(given, "a.html") == clean
    given, clean = versions(
        "BEGIN:VCARD\nX-CANDIDATE:{John Smith}\nBDAY;VALUE=text:{3 May 1980|[DATE]}\n"
        "X-A;x-user={gmarch77}:b\nTZ;TZID=Europe/Berlin:Europe/Berlin\nEND:VCARD\n"
    )
    assert redact(given, "a.vcf") == clean


def test_settings_files_stay_valid(redact):
    assert redact("greeting: John Smith wrote it\n", "a.yaml") == "greeting: PER wrote it\n"
    clean = redact('phone = 2025550143\nby = "John Smith"\n', "a.toml")
    assert tomllib.loads(clean) == {"phone": "[PHONE]", "by": "[PER]"}


def test_xml_stays_xml(redact):
    given, clean = versions(
        """<?xml version="1.0"?><!-- by {Paul Renwick} --><rows xmlns="http://www.w3.org/2001/x">
        <row tel="{2025550143|[PHONE]}" state="open"><name><first>{Blessing}</first></name>
        <field name="surname">{Long}</field><{renwick|PER}>3 &lt; 4</{renwick|PER}>
        <note><![CDATA[Ask {John Smith} if a > b.]]></note></row></rows>"""
    )
    assert redact(given, "a.xml") == clean


def test_a_calendar_keeps_the_types_of_its_values(redact, capsys):
    given, clean = versions(
        "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:{77@host.example|[ID_1]}\r\n"
        "DTSTART:{20240301|19700101}T100000Z\r\nRRULE:FREQ=DAILY;COUNT=2\r\n"
        'ORGANIZER;CN="{Hope Long}":mailto:{hl@post.example|EMAIL@redacted.invalid}\r\n'
        "SUMMARY:Lunch\\, with {Paul Ren\r\n wick}\\nBring cake\r\n"
        "{ATTACH;ENCODING=BASE64;VALUE=BINARY:UGF1bA==\r\n|}END:VEVENT\r\nEND:VCALENDAR\r\n"
    )
    assert redact(given, "a.ics") == clean
    assert "are left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", "<a>John Smith</b>", "well-formed XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY x "John Smith">]><a>&x;</a>', "its own entities"),
        ("a.txt", r"{\rtf1 John Smith}", "is RTF"),
        ("a.vcf", "BEGIN:VCARD\nJohn Smith\nEND:VCARD\n", "property 2"),
        ("a.vcf", "BEGIN:VCARD\nFN;ENCODING=QUOTED-PRINTABLE:=4A\nEND:VCARD\n", "old vCard"),
    ],
)
def test_structured_text_that_cannot_come_out_valid_is_refused(
    write, refusal, name, content, cause
):
    assert cause in refusal("redact", write(content, name), "--model", "fast")


@pytest.mark.parametrize("charset", ["iso-8859-1", "windows-1251", "koi8-r"])
def test_a_stale_charset_hides_no_name(redact, charset):
    page = f'<meta charset="{charset}"><p>We asked %s for a café.'
    assert redact(page % "Jürgen Müller", "a.html") == page % "[PER]"


@pytest.mark.parametrize("charset", ["gbk", "euc-kr"])
@pytest.mark.parametrize(
    "marked", ["Go to {Große Straße 4|[ADDRESS]}.", "Call {020\u00a07946\u00a00958|[PHONE]}."]
)
def test_a_stale_charset_of_two_bytes_hides_nothing(redact, charset, marked):
    given, clean = versions(f'<meta charset="{charset}"><p>{marked}')
    assert redact(given, "a.html") == clean
