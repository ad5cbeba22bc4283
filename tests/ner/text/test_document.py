import json

from symbnn_apps.ner._output.writers import JsonLines, Terminal
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.tokenizer import passages_from_text

SOURCE = "<p>They flew to Z&uuml;rich.</p>"


class Marked(Document):
    """The text of `SOURCE`, with the way back to it."""

    def locate(self, passage, first, end):
        places = super().locate(passage, first, end)[:2]
        start, stop = (place + len("<p>") + len("uuml;") * (place > 14) for place in places)
        return start, stop, SOURCE[start:stop]


def test_results_count_in_the_source_and_pages_show_the_text(tagger):
    document = Marked("page 7", passages_from_text(["They flew to Zürich."]))
    (tagged,) = tagger._tagged([document])
    assert [*json.loads(JsonLines().passage(tagged)).values()][:5] == [
        "page 7", 16, 27, "Z&uuml;rich", "LOC"
    ]  # fmt: skip
    shown = Terminal(colour=False, headings=False).passage(tagged)
    assert shown.startswith("They flew to [Zürich LOC ")
