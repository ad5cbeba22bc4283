"""The rules of redaction, on a network whose answers the test sets."""

import numpy as np
import pytest

from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._workflows.redaction.names import _TOKEN, Names
from symbnn_apps.ner._workflows.redaction.placeholders import Placeholders


def redacted(marked, chances=None, placeholders=None, threshold=0.02):
    """The names found are those in braces, and other tokens have their chance in `chances`."""
    text = marked.replace("{", "").replace("}", "")
    braces = [i for i, character in enumerate(marked) if character in "{}"]
    edges = [place - number for number, place in enumerate(braces)]
    parts = []
    for passage in passages_from_text([text]):
        tokens = np.zeros(len(passage.tokens), _TOKEN)
        tokens["is_found"] = np.searchsorted(edges, passage.starts, "right") % 2
        tokens["begins_name"] = np.isin(passage.starts, edges[::2])
        tokens["chance"] = [(chances or {}).get(token, 0) for token in passage.tokens]
        tokens["chance"][tokens["is_found"]] = 0.9
        parts.append((passage, tokens))
    removals = Names(parts, ["PER"]).removals(text, threshold)
    edits = (placeholders or Placeholders(numbered=False)).edits(text, removals)
    for start, end, stand_in in reversed(list(edits)):
        text = text[:start] + stand_in + text[end:]
    return text


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("Ask OKONKWO. {Ada Okonkwo}'s desk.", "Ask [PER]. [PER]'s desk."),
        ("{Ada Okonkwo} led an Okonkwo-style bid.", "[PER] led an [PER] bid."),
        (
            "{Will Park} will park. Will it rain? Ask Will.",
            "[PER] will park. Will it rain? Ask [PER].",
        ),
        ("{Ada al - Amin} - my friend.", "[PER] - my friend."),
        ("{Jan van Dam} hired a Van.", "[PER] hired a Van."),
        ("{Ada Okonkwo},ada.okonkwo@x.org,7", "[PER],[PER].[PER]@x.org,7"),
        ("{Ada Okonkwo} http://x.org/aokonkwo7/canada", "[PER] http://x.org/[PER]/canada"),
        ("{Ada Okonkwo} is @ada_okonkwo", "[PER] is @[PER]"),
        (
            "We met, as planned, {Ada\r\n  Okonkwo} there.",
            "We met, as planned, [PER]\r\n  [PER] there.",
        ),
        ('{Ada","Okonkwo}\t{Bo} {Li}', '[PER]","[PER]\t[PER] [PER]'),
    ],
)
def test_what_is_removed(marked, expected):
    assert redacted(marked) == expected


def test_near_misses_and_faint_mentions():
    chances = {"Bo": 0.03, "Li": 0.01, "ada": 0.002}
    assert redacted("{Ada} Bo met Li and ada", chances) == "[PER] met Li and [PER]"
    assert redacted("{Ada} Bo met Li", chances, threshold=0.005) == "[PER] met [PER]"
    assert redacted("Ask Ada. " + "It is so. " * 20_000 + "{Ada}").startswith("Ask [PER].")


def test_pseudonyms_follow_a_name_through_its_forms_and_files():
    numbered = Placeholders(numbered=True)
    first = "{Okonkwo} met {Bo Li} and {Ann Li}. {ADA OKONKWO} saw {Bo}, {Li} and {Ada B. Okonkwo}"
    expected = "[PER_1] met [PER_2] and [PER_3]. [PER_1] saw [PER_2], [PER_4] and [PER_1]"
    assert redacted(first, placeholders=numbered) == expected
    second = "{Ann Li}, {Eve}, {Okonkwo}, {Bo Stone}, {Bo}"
    assert redacted(second, placeholders=numbered) == "[PER_3], [PER_5], [PER_1], [PER_6], [PER_6]"
