import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps.ner._sources.html_pages import nodes_of, readable_text


def readable(source):
    return readable_text(source, nodes_of(source))


def test_the_reported_page(inputs, records):
    found = records("tag", inputs / "html_page.html")
    assert [(e["start"], e["end"], e["text"], e["label"]) for e in found] == [
        (176, 192, "Susan Harrowgate", "PER"),
        (247, 253, "Vienna", "LOC"),
        (261, 267, "Monday", "DATE"),
        (284, 304, "Daniel&nbsp;Foxcroft", "PER"),
        (308, 319, "Z&uuml;rich", "LOC"),
        (324, 332, "next day", "DATE"),
    ]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("<title>A</title><H1>B</H1><ul><li>C<li>D</ul><td>E<td>F", "A\n\nB\n\nC\n\nD\n\nE\n\nF"),
        ("<p>\r\n  Ann\r\n\r\n <b> L</b><i>ee</i><sup>2</sup> ", "Ann Lee 2"),
        ("A<br>\nB<br/><br>C", "A\nB\n\nC"),
        ("<pre>A\n  B</pre>C\nD", "A\n  B\n\nC D"),
        (
            "AT&T &amp;amp; &#x1F600;&#150; &nbspAnn a < b &#; c",
            "AT&T &amp; 😀– \xa0Ann a < b &#; c",
        ),
        ("A<!-- <p>x --><![if x]><![odd]>B<template><p>x</template>", "AB"),
        ("<a title='x > y'>A</a><script>'<p>x'</script><style>x", "A"),
        ('<script src="x"/>A', "A"),
        ("<a>Home</a><a>Ann L</a><b>ee</b> Mc<b>Do</b>", "Home\n\nAnn Lee McDo"),
    ],
)
def test_the_text_is_what_a_reader_sees(source, text):
    assert readable(source).text == text


@settings(max_examples=100)
@given(
    st.lists(
        st.sampled_from([*"aé😀 \n", "\r\n", "&uuml;", "&#65;", "<b>", "</b>", "<p>", "<!--a-->"])
    )
)
def test_every_letter_leads_back_to_its_source(pieces):
    source = "".join(pieces)
    mapped = readable(source)
    letters = [(at, char) for at, char in enumerate(mapped.text) if not char.isspace()]
    expected = [html.unescape(piece) for piece in pieces if piece.strip() and piece[0] != "<"]
    assert [char for _, char in letters] == expected
    for at, char in letters:
        ((start, end),) = mapped.stretches(at, at + 1)
        assert html.unescape(source[start:end]) == char


def test_select_gives_the_text_and_its_place_in_the_file(write, records):
    source = "<!DOCTYPE html><p>Zo&euml; <b>Lee</b> left.</p>"
    path = write(source, "saved")
    (chosen,) = records("select", path)
    assert (chosen["text"], chosen["id"]) == ("Zoë Lee left.", f"{path}:18-{source.index('</p')}")
