import email
import email.policy
import mailbox
import re

import pytest


def parsed(data):
    return email.message_from_bytes(data, policy=email.policy.strict)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_message_keeps_its_structure_and_no_name(redact, letter, capsys, line_end):
    data = letter.as_bytes(policy=email.policy.default.clone(linesep=line_end))
    written = redact(data, "a.eml", "--labels", "PER", "--threshold", 0.3)
    assert set(re.findall(rb"\r?\n", written)) == {line_end.encode()}
    clean = parsed(written)
    assert [(a.display_name, a.addr_spec) for a in clean["to"].addresses] == [
        ("[PER]", "PER@example.com"),
        ("", "help@example.org"),
    ]
    assert clean["subject"] == "Lunch with [PER] in Zürich"
    names = r"(?i)rgen|ller|okonkwo|maria|irene|maddock|paul|renwick|susan|smith|helen|hallam"
    for old, new in zip(letter.walk(), clean.walk(), strict=True):
        assert not any(value.defects or re.search(names, value) for value in new.values())
        if old.get_content_type() == "application/pdf":
            assert new.get_content().strip() == "[A part that could not be read was left out.]"
            continue
        assert (new.keys(), new.get_content_type()) == (old.keys(), old.get_content_type())
        if new.get_content_maintype() == "text":
            pieces = map(re.escape, re.split(r"\[PER\](?:<b></b>)?", new.get_content().strip()))
            assert re.fullmatch(".+".join(pieces), old.get_content().strip())
            assert not re.search(names, new.get_content())
    assert "Irene_Maddock.pdf cannot be read, and is left out" in capsys.readouterr().err


def test_a_mailbox_keeps_its_threads_and_loses_only_what_is_unread(write, symbnn, tmp_path):
    messages = [
        b"Message-ID: <a1@zzyv.example>\nReceived: from zzyvs-laptop ([198.51.100.23])\n"
        b"From: qx zzyv <zzyv@example.org>\n"
        b"Content-Transfer-Encoding: base64\n\nQXNrIEpvaG4gU21pdGgu\n",
        b"Message-ID: <b2@zzyv.example>\nContent-Type: text/plain; charset=none\n\nAsk John.\n",
        b"In-Reply-To: <a1@zzyv.example>\nsubject:hello\n\tagain\n\nnothing here\n",
    ]
    line = b"From zzyv@example.org Mon Jan  1 10:00:00 2024\n"
    path = write(b"".join(line + own + b"\n" for own in messages), "a.mbox")
    result = symbnn("ner", "redact", path, "--out", tmp_path / "b.mbox", "--model", "fast")
    assert result.code == 1
    assert re.search("unknown charset 'none'.* that part is left out", result.err)
    assert not re.search(rb"zzyv|198|2024|John", (tmp_path / "b.mbox").read_bytes())
    box = mailbox.mbox(tmp_path / "b.mbox")
    first, second, third = box
    box.close()
    assert first["message-id"] == third["in-reply-to"] != second["message-id"]
    assert [own.get_payload(decode=True) for own in (first, third)] == [
        b"Ask [PER].",
        b"nothing here\n",
    ]


def test_display_names_go_also_where_they_have_no_address(redact):
    message = "To: will young; Hope Page </O=X/CN=HOPE>\nCc: undisclosed-recipients:;\n\nHi\n"
    clean = 'To: "[PER]",\n "[PER]" <ID>\nCc: undisclosed-recipients:;\n\nHi\n'
    assert redact(message, "a.eml") == clean


@pytest.mark.parametrize(
    ("charset", "written", "kept"),
    [
        ("gb2312", "𠀀".encode("gb18030"), "𠀀"),
        ("iso-2022-jp", b"\x1b$B-!\x1b(B", "①"),
        ("iso-8859-1", b"\x81\x80", "\x81€"),
    ],
)
def test_charsets_are_read_as_browsers_read_them(redact, write, charset, written, kept):
    head = f"Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: 7-bit\n\n"
    options = "--labels", "PER", "--never", write(kept)  # A lone Chinese character may be a name.
    clean = redact(head.encode() + written + b" Ask John Smith.\n", "a.eml", *options)
    assert parsed(clean).get_content() == f"{kept} Ask [PER].\n"


def test_a_word_that_flowed_text_breaks_goes_whole(redact):
    head = "Content-Type: text/plain; format=flowed; delsp=yes\n\n"
    assert (
        redact(head + "> Ask Paul Ren \n> wick now.\n", "a.eml") == head + "> Ask [PER] \n>  now.\n"
    )


def test_encoded_mail_that_was_pasted_into_a_text_is_not_passed_on(redact):
    head, long = "Content-Transfer-Encoding: base64\n\n", "and so on " * 7
    assert redact(head + "QW5u\n", "a.txt", "--labels", "ID") == head + "[ID]\n"
    assert redact(long + "ask John Sm=\nith.", "a.txt") == long + "ask [PER]=\n."


def test_a_bounce_and_an_attachments_name_are_read(redact):
    message = (
        "Content-Type: multipart/report; boundary=b\n\n--b\n"
        "Content-Type: message/delivery-status\n\nFinal-Recipient: rfc822; %s\n--b\n"
        'Content-Disposition: attachment; filename="%s.txt"\n\nAsk %s.\n--b--\n'
    )
    given = message % ("zzyv@post.example", "prenwickcv", "Paul Renwick")
    assert redact(given, "a.eml", "--threshold", 0.5) == message % ("[EMAIL]", "[PER]", "[PER]")
