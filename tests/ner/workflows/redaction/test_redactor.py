import datetime
import json
import pickle
import re
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps import InputError
from symbnn_apps.ner import Redactor


def numbered(**options):
    return Redactor("fast", pseudonyms=True, threshold=0.5, **options)


@settings(max_examples=50)
@given(
    st.lists(
        st.sampled_from(["John Smith", "Paris", "+44 20 7946 0958", "name:", "Address:"])
        | st.text("aZ1.@'-,|é😀\r\n\t李", max_size=12),
        max_size=12,
    )
)
def test_the_output_is_the_input_with_pieces_replaced(redactor, pieces):
    text = " ".join(pieces)
    out = redactor.redact(text)
    assert re.fullmatch("[^\r\n]+".join(map(re.escape, re.split(r"\[[A-Z]+\]", out))), text)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("Ask OKONKWO. It is Ada Okonkwo's desk.", "Ask [PER]. It is [PER]'s desk."),
        ("Mr Will Parker said that it will rain.", "Mr [PER] said that it will rain."),
        ("Ada Okonkwo, http://x.org/aokonkwo7/old", "[PER], http://x.org/[PER]/old"),
        ("Ada Okonkwo is @ada_okonkwo", "[PER] is @[PER]"),
        (
            "We met, as planned, Ada\r\n  Okonkwo there.",
            "We met, as planned, [PER]\r\n  [PER] there.",
        ),
        ("Paul Renwick saved o_r-e-n-w-i-c-k.", "[PER] saved o_[PER]."),
    ],
)
def test_other_mentions_go(text, clean):
    assert Redactor("fast", threshold=0.5).redact(text) == clean


def test_only_people_have_near_misses_and_misc_stays(redactor):
    text = "The Danish driver John Smith left Siemens for Berlin."
    assert redactor.redact(text) == "The Danish driver [PER] left [ORG] for [LOC]."
    chosen = Redactor("fast", labels=["misc", "loc"], threshold=0.5)
    assert chosen.redact(text) == "The [MISC] driver John Smith left Siemens for [LOC]."
    assert set(re.findall(r"\[\w+\]", Redactor("fast", threshold=0).redact("so it is"))) == {
        "[PER]"
    }


def test_always_and_never():
    redactor = Redactor("fast", always=["Quiet Launch"], never=["Siemens", "help@x.example"])
    text = "Siemens told John Smith, quiet_launch and help@x.example and js@siemens.example."
    assert redactor.redact(text) == "Siemens told [PER], [ID] and help@x.example and [EMAIL]."


def test_pseudonyms_follow_a_person_through_forms_and_calls():
    redactor = numbered()
    text = "Mr Okonkwo met Bob Smith and Ann Smith. DAVID OKONKWO told Bob, and D. Okonkwo left."
    clean = "Mr [PER_1] met [PER_2] and [PER_3]. [PER_1] told [PER_2], and [PER_1] left."
    assert redactor.redact(text) == clean
    text = "Ann Smith told Mr Smith and Bob Smith of /x/dokonkwo by David Okonkwo."
    assert redactor.redact(text) == "[PER_3] told Mr [PER_4] and [PER_2] of /x/[PER_1] by [PER_1]."
    text = "Call +44 20 7946 0958, 020 7946 0958 or 020 7946 0959."
    assert redactor.redact(text) == "Call [PHONE_1], [PHONE_1] or [PHONE_2]."


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("Cc: Mary Jones, Peter Jones, Mary Smith", "Cc: [PER_1], [PER_2], [PER_3]"),
        ("Ann Lee met Bob Lee. Ann Lee left.", "[PER_1] met [PER_2]. [PER_1] left."),
        (
            "Mr Smith met Mrs Smith, and Mr Smith left.",
            "Mr [PER_1] met Mrs [PER_2], and Mr [PER_1] left.",
        ),
        ("Call 212-555-0199 or 312-555-0199.", "Call [PHONE_1] or [PHONE_2]."),
    ],
)
def test_pseudonyms_keep_neighbours_apart(text, clean):
    assert numbered().redact(text) == clean


def test_a_term_keeps_its_signs():
    assert Redactor("fast", always=["C++", "#1"]).redact("c, 1, c++, #1") == "c, 1, [ID], [ID]"


def test_a_first_name_and_a_surname_in_two_fields_are_one_person():
    rows = [{"fname": "John", "lname": own, "note": f"Ask John {own}."} for own in ("Doe", "Lee")]
    assert [[*row.values()] for row in numbered().redact_records(rows)] == [
        ["[PER_1]", "[PER_1]", "Ask [PER_1]."],
        ["[PER_2]", "[PER_2]", "Ask [PER_2]."],
    ]


def test_a_surnames_field_may_come_first():
    rows = [{"last_name": "Doe", "first_name": "John", "note": "Ask John Doe."}]
    assert [*numbered().redact_records(rows)[0].values()] == ["[PER_1]", "[PER_1]", "Ask [PER_1]."]


def test_a_key_keeps_pseudonyms_and_is_private(tmp_path):
    key = tmp_path / "key"
    assert Redactor("fast", key=key).redact("Ask John Smith.") == "Ask [PER_1]."
    again = Redactor("fast", key=key).redact("Mary Jones met John Smith.")
    assert again == "[PER_2] met [PER_1]."
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    key.write_text(other := json.dumps({"some": "other file"}))
    with pytest.raises(InputError, match="is not a key"):
        Redactor("fast", key=key).redact("Ask John Smith.")
    assert key.read_text() == other


def test_pseudonyms_group_names_as_the_table_of_entities_does():
    text = "The International Monetary Fund (IMF) and Siemens AG met. Then Siemens left."
    assert numbered().redact(text) == "The [ORG_1] ([ORG_1]) and [ORG_2] met. Then [ORG_2] left."


def test_a_key_serves_the_short_forms_of_its_names(tmp_path):
    entries = [[7, "PER", "john", "adams"], [3, "ORG", "siemens", "ag"], [2, "LOC", "new", "york"]]
    key = tmp_path / "key"
    key.write_text(json.dumps({"format": "symbnn key", "version": 2, "pseudonyms": entries}))
    clean = Redactor("fast", key=key, threshold=0.5).redact("Mr Adams left Siemens AG in New York.")
    assert clean == "Mr [PER_7] left [ORG_3] in [LOC_2]."


def test_records_are_copied_with_their_other_values(redactor):
    record = {"name": {"first": "Long"}, "tel": 2025550143, "n": [1, 2.5, None, True], 7: ("a",)}
    record["mean"] = float("nan")
    record["born"] = datetime.date(1974, 11, 2)
    (clean,) = pickle.loads(pickle.dumps(redactor)).redact_records(iter([record]))
    assert clean == record | {"name": {"first": "[PER]"}, "tel": "[PHONE]", "born": "[DATE]"}
    assert record["name"] == {"first": "Long"}


def test_wrong_arguments(redactor):
    with pytest.raises(InputError, match=r"no type called 'NAME'; there are .*EMAIL"):
        Redactor("fast", labels=["NAME"])
    with pytest.raises(TypeError, match="list of strings"):
        Redactor("fast", always="Bluebird")
    with pytest.raises(TypeError, match="to_dict"):
        redactor.redact_records({"name": "Long"})
    with pytest.raises(TypeError, match="must be a str"):
        redactor.redact(None)
