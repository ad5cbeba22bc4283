from html.parser import HTMLParser

import pytest

MARKUP = '<script>alert("Berlin")</script> $text &amp; <img src=x> Maria Okonkwo left Berlin.'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_markup_stays_text_in_the_review_page(write, symbnn):
    page = Page(symbnn("ner", "tag", write(MARKUP, "<b>.txt"), "--format", "html").out)
    assert MARKUP in page.text
    assert "<b>.txt" in page.text
    assert not {"script", "img", "b", "link"} & {tag for tag, _ in page.elements}


@pytest.mark.parametrize("most", [5, 5_000])
def test_the_review_page_lists_the_least_certain_first(news, symbnn, records, monkeypatch, most):
    monkeypatch.setattr("symbnn_apps.ner._workflows.review.static_page._MOST_LISTED", most)
    confidences = [e["confidence"] for e in records("tag", news)]
    elements = Page(symbnn("ner", "tag", news, "--format", "html").out).elements
    marks = [f"#{attributes['id']}" for _, attributes in elements if "id" in attributes]
    listed = [confidences[marks.index(a["href"])] for _, a in elements if "href" in a]
    assert listed == sorted(confidences)[:most]


@pytest.mark.parametrize("is_alone", [True, False])
def test_the_page_says_which_files_failed(write, symbnn, saved, monkeypatch, is_alone):
    monkeypatch.setattr("symbnn_apps._files.source.HEAD_BYTES", 1_000)
    monkeypatch.setattr("symbnn_apps._files.source._PIECE", 1_000)
    monkeypatch.setattr("symbnn_apps.ner._text.tokenizer._WINDOW_CHARACTERS", 1_000)
    bad = write(b"Anna made soup today.\n" * 200 + b"\xff", "<bad>.txt")
    others = [] if is_alone else [write("Clara came.", "good.txt"), bad.with_name("gone.txt")]
    options = ["--format", "html", "--model", saved, "--batch-size", 100]
    result = symbnn("ner", "tag", bad, *others, *options)
    text = Page(result.out).text
    assert result.code == 1
    assert f"Not read to its end: {bad}: byte 4400 is not utf-8" in text
    assert text.count("(cut short)") == text.count("The rest of this file was not read") == 1
    assert is_alone or "gone.txt: No such file" in text


def test_a_page_in_the_input_folder_is_not_tagged_on_the_next_run(write, symbnn, saved):
    folder = write("<title>Entity review</title><p>Anna made soup.", "texts/a.html").parent
    page = folder / "review.html"
    arguments = ["ner", "tag", folder, "--model", saved]
    assert symbnn(*arguments, "--format", "html", "--out", page).code == 0
    first = page.read_bytes()
    again = symbnn(*arguments, "--format", "html", "--out", page, "--force")
    assert (again.code, page.read_bytes()) == (0, first)
    lines = symbnn(*arguments)
    assert "review.html is a page that symbnn wrote" in lines.err
    assert "a.html" in lines.out
    assert "review.html" not in lines.out
    assert "review.html" in symbnn("ner", "tag", page, "--model", saved).out
    (folder / "a.html").unlink()
    assert symbnn(*arguments).code == 1


def test_the_page_says_that_it_is_filtered(news, symbnn, saved):
    arguments = ["ner", "tag", news, "--format", "html", "--model", saved]
    assert "Filtered" not in symbnn(*arguments).out
    assert "Filtered: confidence at least 0.9" in symbnn(*arguments, "--min-confidence", 0.9).out
