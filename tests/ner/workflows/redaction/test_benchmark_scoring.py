import runpy
from pathlib import Path

SCORING = Path(__file__).parents[4] / "benchmarks" / "ner" / "redaction" / "scoring.py"


def test_a_hand_made_output_gets_its_known_scores():
    scoring = runpy.run_path(str(SCORING))
    score = scoring["Score"]()

    def add(text, redacted, **planted):
        items = [
            scoring["Item"](text.index(item), text.index(item) + len(item), group, "any")
            for group, item in planted.items()
        ]
        pieces = [scoring["Piece"]("Remarks", []), scoring["Piece"](text, items)]
        score.add("a.csv", pieces, scoring["kept_in_pieces"](pieces, ["Remarks", redacted]))

    add(
        "[INFO] will will pay DE89 3704 0044 from 12 Elm Road",
        "[INFO] [PER_1] will pay [ORG] [ID]04 0044 from 12 Elm Road",
        names="will",
        numbers="DE89 3704 0044",
        addresses="12 Elm Road",
    )
    add(
        "Aspirin for jo@x.org\nin Leeds",
        "[MISC] for EMAIL@redacted.invalid\r\nin Leeds",
        contacts="jo@x.org",
        places_and_organisations="Leeds",
    )
    summary = score.summary()
    nothing = dict.fromkeys(score.items, 0)
    assert summary == {
        "words_removed": nothing
        | {"names": 1, "contacts": 1, "numbers": 1 / 3, "other_words": 1 / 9},
        "items_surviving_whole": nothing | {"addresses": 1, "places_and_organisations": 1},
        "items_surviving_in_part": nothing | {"numbers": 1},
        "documents_with_no_leak": 0,
        "documents_with_no_leak_but_places_and_organisations": 0.5,
    }
    assert [error.split()[1] for error in score.errors] == ["LEFT", "LEFT", "LEFT", "LOST"]
