"""What becomes of the open models' dates, amounts and addresses."""

import json

import pytest

from symbnn_apps.ner import Redactor
from symbnn_apps.ner._workflows.redaction.wanted import Types

TEXT = "On Tuesday at 5 pm the annual fee rose by 12% to $350, as agreed on 3 May 2024."
LETTER = "Please send it to 14 Rue des Lilas, 75011 Paris, France when it is ready."


def test_only_a_date_with_a_day_and_a_year_goes_by_default(redactor):
    assert redactor.redact(TEXT) == TEXT.replace("3 May 2024", "[DATE]")


def test_labels_ask_for_all_that_the_model_finds_with_its_signs():
    redactor = Redactor("fast", labels=["date", "time", "money", "percent"])
    clean = "On [DATE] at [TIME] the [DATE] fee rose by [PERCENT] to [MONEY], as agreed on [DATE]."
    assert redactor.redact(TEXT) == clean
    assert redactor.redact_records([{"price": "$120", "n": 3}]) == [{"price": "[MONEY]", "n": 3}]


def test_the_types_of_a_users_own_model_go():
    assert {"DATE", "MONEY", "DRUG"} <= (own := Types(["date", "Money", "DRUG"], None)).wanted
    assert not own.kept
    adapted = Types(["ADDRESS", "DATE", "DRUG", "MONEY", "PERCENT", "TIME"], None)
    assert adapted.wanted & {"DRUG", "MONEY", "PERCENT", "TIME"} == {"DRUG"}


def test_an_address_goes_whole_and_its_places_go_without_it(redactor):
    assert redactor.redact(LETTER) == "Please send it to [ADDRESS] when it is ready."
    clean = "Please send it to 14 [LOC], 75011 [LOC], [LOC] when it is ready."
    assert Redactor("fast", labels=["LOC"]).redact(LETTER) == clean
    lines = "Ship to:\nUnit 4, Riverside Estate\nStoke ST4 2QX"
    assert redactor.redact(lines) == "Ship to:\n[ADDRESS]\n[ADDRESS]"


def test_a_town_in_an_address_is_swept_for(redactor):
    text = "I live at 22 Acacia Avenue, Ormskirk L39 4AB.\n\nSee https://x.example/?q=ormskirk"
    assert "ormskirk" not in redactor.redact(text).lower()


@pytest.mark.parametrize("labels", [None, ["PER", "ORG"]])
@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Ship to:\nBaker Hill Ltd\nUnit 4, Riverside Estate\nStoke ST4 2QX", "Baker"),
        ("Grace Park\n221 Oak Street, Apt. 4\nSpringfield, IL 62704", "Grace"),
        ("Our nurse June Carter starts soon. June is very good.", "June"),
        ("Sunday Okafor rang. I spoke to Sunday about it.", "Sunday"),
    ],
)
def test_a_name_like_a_date_or_beside_an_address_goes(labels, text, name):
    assert name not in Redactor("fast", labels=labels).redact(text)


def test_a_word_between_a_name_and_an_address_goes(redactor):
    text = "Pt: Botella, Juanita   MRN 203 438 2327   DOB 1970-01-02\n67M c/o SOB, on exertion."
    assert "Juanita" not in redactor.redact(text)


def test_dates_that_stay_do_not_count_against_the_recall(symbnn, write):
    spans = [{"start": 0, "end": 10, "label": "PER"}, {"start": 19, "end": 26, "label": "DATE"}]
    path = write(json.dumps({"text": "John Smith left on Tuesday.", "spans": spans}), "a.jsonl")
    command = "ner", "redact", "--model", "fast", "--labelled", path
    assert "removes 1.000 of the 2 words" in symbnn(*command).out
    assert "removes 1.000 of the 3 words" in symbnn(*command, "--labels", "PER,DATE").out
