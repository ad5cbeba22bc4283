import gzip
import io
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from symbnn_apps import InputError
from symbnn_apps._files import source
from symbnn_apps._files.source import Source

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
TEXTS = st.text(
    st.sampled_from("a\r\né😀\x85\ufeff") | st.characters(codec="utf-8", min_codepoint=1)
)


@given(
    TEXTS,
    st.sampled_from(MARKED),
    st.sampled_from(["utf-8", "cp1252", "utf-16"]),
    st.integers(1, 7),
)
def test_a_mark_wins_and_pieces_of_any_size_give_the_whole(text, codec, encoding, size):
    data = ("\ufeff" + text).encode(codec)

    def cut():
        return Source((data[at : at + size] for at in range(0, len(data), size)), "a", encoding)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "HEAD_BYTES", 4)
        assert cut().text() == text
        assert [*cut().lines()] == io.StringIO(text, newline="").readlines()
        assert cut().mark + text.encode(cut().codec) == data


@pytest.mark.parametrize(
    "encoding", ["cp437", "cp037", "utf-7", "UTF_8_SIG", "utf-32", "mac-roman"]
)
def test_every_encoding_of_python_serves(encoding):
    assert Source("Zoé\r\n".encode(encoding), "a", encoding).text() == "Zoé\r\n"


@pytest.mark.parametrize(
    ("data", "encoding", "cause"),
    [
        (b"Caf\xe9 ", "utf-8", "byte 3 is not utf-8 text.*--encoding"),
        (b"\xef\xbb\xbfCaf\xe9 ", "cp1252", "byte 6 is not utf-8 text, as its byte order mark"),
        ("text".encode("utf-16-le"), "utf-8", "binary"),
        (b"no mark!", "utf-16", "not utf-16"),
    ],
)
def test_other_bytes_are_refused(data, encoding, cause):
    with pytest.raises(InputError, match=cause):
        Source(data, "a", encoding).text()


@pytest.mark.parametrize(
    ("opening", "codec", "encoding"),
    [
        ("<meta charset=ISO-8859-1>", "cp1252", "utf-8"),
        (
            '<meta http-equiv="Content-Type" content="text/html; charset=gb2312">',
            "gb18030",
            "utf-8",
        ),
        ('<?xml version="1.0" encoding="windows-1252"?>', "cp1252", "utf-8"),
        ("<meta charset=utf-8>", "utf-8", "cp1252"),
        ("<meta charset=ISO-8859-1>", "utf-8", "utf-8"),
        ("<meta charset=windows-1251>", "utf-8", "utf-8"),
        ("<meta charset=utf-16>", "utf-8", "utf-8"),
        ("<meta charset=latin1>", "utf-8-sig", "utf-8"),
        ("<!-- <meta charset=utf-8> -->", "cp1252", "cp1252"),
    ],
)
def test_a_page_is_read_by_its_mark_then_its_charset_then_the_option(opening, codec, encoding):
    page = opening + "<p>Zoë O’Brien"
    assert Source(page.encode(codec), "a", encoding).page() == page


def test_a_short_name_that_is_also_valid_utf_8_keeps_its_charset():
    page = "<meta charset=gb2312>毛平"
    assert page.encode("gbk").decode().endswith("ëƽ")
    assert Source(page.encode("gbk"), "a").page() == page


def test_a_page_that_names_the_wrong_charset_is_refused():
    with pytest.raises(InputError, match="is not utf-8 text; correct the charset"):
        Source(b"<meta charset=utf-8>Zo\xeb ", "a").page()


@pytest.mark.parametrize("read", [lambda own: own.text(10**6), lambda own: [*own.lines(10**6)]])
def test_an_endless_line_is_refused_in_little_memory(read):
    endless = iter(lambda member=gzip.compress(b"a" * 10**6): member, None)  # noqa: B008
    tracemalloc.start()
    with pytest.raises(InputError, match="1,000,000 characters"):
        read(Source(endless, "a.gz"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 10**7
