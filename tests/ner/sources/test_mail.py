import base64
import email.policy
import json
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from symbnn_apps.ner._sources.mapped_text import passages_over
from symbnn_apps.ner._sources.quoting import unquoted


@pytest.mark.parametrize(("name", "line_end"), [("a.EML", "\r\n"), ("1700000000.M1.host", "\n")])
def test_offsets_count_in_the_decoded_parts(letter, write, symbnn, name, line_end):
    path = write(letter.as_bytes(policy=email.policy.default.clone(linesep=line_end)), name)
    result = symbnn("ner", "tag", path, "--labels", "PER")
    assert result.code == 0
    assert "the attachment Irene_Maddock.pdf is not read" in result.err
    found = [json.loads(line) for line in result.out.splitlines()]
    assert [(e["part"], e["text"]) for e in found if e["part"] != "to"] == [
        ("from", "Jürgen Müller"),
        ("subject", "Irene Maddock"),
        ("body", "Paul Renwick"),
        ("attachment 2", "John Smith"),
        ("from 2", "Helen Tredwell"),
        ("body 2", "Victor Hallam"),
    ]
    texts = {key: str(letter[key]) for key in ("from", "to", "subject")}
    texts["body"] = letter.get_body(["plain"]).get_content()
    for entity in filter(lambda entity: entity["part"] in texts, found):
        assert texts[entity["part"]][entity["start"] : entity["end"]] == entity["text"]
    assert {entity["id"] for entity in found} == {"12@example.org"}


def test_a_mailbox_is_read_past_a_bad_message(write, symbnn):
    messages = [
        b"Content-Transfer-Encoding: Quoted-Printable \n\n"
        b"Ask Paul Ren= \nwick.\n\nFrom here on it rains.\n",
        b"Content-Type: text/plain; charset=utf-8\n\nAsk Ren\xe9 Smith.\n",
        b"Content-Type: text/html\n\n<p>Ask Irene&nbsp;Maddock.</p>\n",
        b"Content-Type: multipart/mixed; boundary=x\n\n--y\nContent-Transfer-Encoding: base64\n",
    ]
    path = write(b"\n".join(b"From - Mon Jan 1 2024\n" + own for own in messages), "Inbox.mbox")
    result = symbnn("ner", "tag", path, "--labels", "PER")
    found = [json.loads(line) for line in result.out.splitlines()]
    assert [(e["id"], e["start"], e["text"]) for e in found] == [
        (1, 4, "Paul Renwick"),
        (3, 7, "Irene&nbsp;Maddock"),
    ]
    assert result.code == 1
    charset, boundary = result.err.splitlines()
    assert "the message at line 9: has a part that is not utf-8" in charset
    assert "has encoded data outside any proper part" in boundary


def test_a_plain_alternative_that_only_points_to_the_html_is_passed_over(write, records):
    message = EmailMessage()
    message.set_content("See HTML.")
    message.add_alternative("<p>We went out to meet Paul Renwick.</p>", subtype="html")
    found = records("tag", write(message.as_bytes(), "a.eml"))
    assert [(e["id"], e["part"], e["start"], e["end"]) for e in found] == [(1, "body", 23, 35)]


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("ISO-8859-1", "cp1252", "Sean O’Brien met “Miloš”"),
        ("latin1", "latin-1", "a\x81b"),
        ("gb2312", "gb18030", "朱镕基𠀀"),
        ("iso-2022-jp", "iso2022_jp", "山田"),
        ("windows-874", "cp874", "กรุงเทพ"),
        ("iso-2022-kr", "iso2022_kr", "서울"),
        ("utf-16", "utf-16-be", "\ufeffZoë"),
    ],
)
def test_charsets_mean_what_mail_programs_mean(write, records, label, codec, text):
    data = base64.b64encode(text.encode(codec)).decode()
    message = (
        f"Message-ID: <é@x> (added)\nSubject: Re: =?{label}?B?{data}?=\n =?utf-8?q?_=C3?="
        f" =?utf-8?q?=A9?= ü\nContent-Type: text/plain; charset={label}\n"
        f"Content-Transfer-Encoding: base64\n\n{data}"
    )
    found = records("tag", write(message, "a.mht"), "--format", "records")
    text = text.removeprefix("\ufeff")
    assert [(r["id"], r["text"]) for r in found] == [("é@x", f"Re: {text} é ü"), ("é@x", text)]


def test_a_line_of_text_does_not_part_a_mailbox(write, records):
    body = "From Paul Renwick we heard\nNote: it rains.\n\n"
    content = f"From a@b Mon Jan  1 09:00:00 2024\nX: y\n\n{body}From -\nX: y\n\nNo.\n"
    found = records("tag", write(content, "a.mbox"), "--format", "records")
    assert [r["text"] for r in found] == [body, "No.\n"]


@pytest.mark.parametrize("command", ["tag", "redact"])
@pytest.mark.parametrize(
    ("content", "name", "said"),
    [
        ("Subject: =?utf-8?q?J=FCrgen?=\n\nHi", "a.eml", "a header that is not utf-8"),
        ("Subject: =?utf-8?b?QUFBQ?=\n\nHi", "a.eml", "base64 is cut short"),
        ("Content-Transfer-Encoding: base64\n\nQQBuAG4A", "a.eml", "UTF-16"),
        ("41\nContent-Transfer-Encoding: base64\n\nQW5u", "a.emlx", "encoded e-mail text"),
    ],
)
def test_text_that_is_not_decoded_is_spoken_of(write, symbnn, command, content, name, said):
    assert said in symbnn("ner", command, write(content, name)).err


def texts(records, write, content, name="a.eml"):
    return [r["text"] for r in records("tag", write(content, name), "--format", "records")]


def test_japanese_mail_may_hold_a_circled_digit(records, write):
    content = b"Content-Type: text/plain; charset=ISO-2022-JP\n\n\x1b$B-!;3ED\x1b(B"
    assert texts(records, write, content) == ["①山田"]


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ("Content-Type: text/plain (a note); charset=us-ascii (plain)", "Zoë left."),
        ('Content-Type: (a (b\\)) c) text / plain; name="("; charset=(x)utf-8', "Zoë left."),
        ("Content-Transfer-Encoding: 7bit (plain)", "Zoë left."),
        ("Content-Transfer-Encoding: 8-Bit", "Zoë left."),
        ("Content-Transfer-Encoding: (so) BASE64;", "Wm/DqyBsZWZ0Lg=="),
        ('Content-Transfer-Encoding: "Quoted-Printable" (QP)', "Zo=C3=AB left."),
        ("Content-Type: multipart/mixed (x); boundary=b (y)", "--b\n\nZoë left.\n--b--"),
        ("Content-Type: application/vnd.ms-excel", "Zoë left."),
        ("Content-Type: text/calendar", "Zoë left."),
        ("Content-Type: message/delivery-status", "Zoë left."),
        ("Content-Type: message/rfc822\nContent-Transfer-Encoding: base64", "Wm/DqyBsZWZ0Lg=="),
    ],
)
def test_text_is_read_however_its_headers_are_written(records, write, headers, body):
    assert texts(records, write, f"{headers}\n\n{body}") == ["Zoë left."]


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_wins_over_the_charset_of_unencoded_parts(records, write, codec):
    content = (
        "Subject: Zoë\nContent-Type: multipart/mixed; boundary=b\n\n"
        "--b\nContent-Type: text/plain; charset=latin1\n\nZoë left.\n"
        "--b\nContent-Type: text/plain; charset=latin1\n"
        "Content-Transfer-Encoding: quoted-printable\n\nZo=EB came.\n--b--"
    )
    assert texts(records, write, content.encode(codec)) == ["Zoë", "Zoë left.", "Zoë came."]


def test_an_invitation_is_read_beside_the_body(records, write):
    message = EmailMessage()
    message.set_content("Come.")
    message.add_alternative("SUMMARY:Lunch with Paul Renwick", subtype="calendar")
    assert len(texts(records, write, message.as_bytes())) == 2


OPENING = "Last week I went through every clause of the new lease with "


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("parameters", "opening", "name"),
    [
        (None, "> " + OPENING, "Helen\n> Young"),
        (None, "Yes.\n\n> > " + OPENING, "Helen\n> > Young"),
        ("", "> Why?\n>> " + OPENING, "Helen\n>> Young"),
        ("; format=flowed", "> " + OPENING, "Helen \n> Young"),
        ("; format=Flowed", "Ask ", "Helen \nYoung"),
        ("; format=flowed; delsp=yes", "> Ask ", "Helen Yo \n> ung"),
    ],
)
def test_a_wrapped_name_is_found_whole(records, write, parameters, opening, name, line_end):
    name = name.replace("\n", line_end)
    body = f"{opening}{name} at the office, and we agreed on most of them.\n"
    content = body if parameters is None else f"Content-Type: text/plain{parameters}\n\n{body}"
    path = write(content.encode(), "a.txt" if parameters is None else "a.eml")
    (record,) = records("tag", path, "--format", "records", "--labels", "PER")
    assert record["text"] == body
    assert [(own["start"], own["text"]) for own in record["spans"]] == [(len(opening), name)]


@given(st.text("> \r\nab-", max_size=60), st.booleans(), st.booleans())
def test_unquoting_loses_no_word_and_leads_back_to_each(text, flowed, deletes_space):
    mapped = unquoted(text, flowed=flowed, deletes_space=deletes_space)
    placed = [mapped.stretches(at, at + 1) for at, own in enumerate(mapped.text) if own in "ab-"]
    assert placed == [[(at, at + 1)] for at, own in enumerate(text) if own in "ab-"]
    assert "".join(own.text for own in passages_over(text, mapped)) == text or not mapped.text


def test_two_writers_lines_are_not_joined():
    assert unquoted("> Ann \n>> Lee\nBo", flowed=True).text == "Ann \n\nLee\n\nBo"
