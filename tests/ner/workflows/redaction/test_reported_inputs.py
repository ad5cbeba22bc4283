"""Each awkward file gets its right result from the default model."""

import email
import email.policy
import json
import re

import pytest

from symbnn_apps import InputError
from symbnn_apps.ner import Redactor

RESULTS = {
    "identifiers.txt": "Please refund IBAN [ID] or card [ID].\n"
    "Tel [PHONE], mobile [PHONE], [EMAIL], DOB [DATE].\n"
    "Last login from [ID], customer no. [ID]. The order was for 3 chairs at 120 euros.",
    "nobody-named.txt": "Pt reports no fever. Hx Hodgkin's, Addison's. "
    "Continue Xarelto 20 mg and Lipitor 10 mg.",
    "titles.txt --pseudonyms": "Seen by Dr. [PER_1]. Mrs. [PER_2] and Mr [PER_3] agreed. "
    "Dear Madam, thank you.",
    "name-in-link.txt": "[PER] wrote. See https://wiki.example/[PER] or mail [EMAIL] today.",
    "name-column.csv": "Name,Login*,2023,2024,status\n[PER],[EMAIL],31,1,open\n"
    "[PER],[EMAIL],22,2,open\n[PER],[EMAIL],40,3,closed\n[PER],[EMAIL],12,9,open",
    "name-keys.jsonl": '{"id": 1, "billingFirstName": "[PER]", "billingLastName": "[PER]", '
    '"phone": "[PHONE]", "state": "open"}\n'
    '{"id": 2, "name": {"first": "[PER]", "last": "[PER]"}, "state": "open"}\n'
    '{"id": "[EMAIL]", "fname": "[PER]", "lname": "[PER]", "state": "closed"}',
    "contact.vcf": "BEGIN:VCARD\r\nVERSION:3.0\r\nN:[PER];[PER];;;\r\nFN:[PER]\r\nTEL:[PHONE]\r\n"
    "END:VCARD",
    "names-side-by-side.txt --pseudonyms": "Present were [PER_1] [PER_2] [PER_3] and two guests.\n"
    "Copy to: [PER_1], [PER_2], [PER_3]",
    **{
        f"earlier-placeholders.txt --pseudonyms{labels}": "Earlier note: [PER_1] complained about "
        "the heating, and [PER_2] agreed.\nToday [PER_3] called to defend the landlord."
        for labels in ("", " --labels PER")
    },
    "month-as-first-name.txt": "The interview with [PER] was moved.\nA refund was sent to [PER].\n"
    "The next meeting is in October.",
    "column-of-first-names.csv": "id,patient,guardian,ward\n1,[PER],[PER],east\n"
    "2,[PER],[PER],west\n3,[PER],[PER],east\n4,[PER],[PER],west\n5,[PER],[PER],east",
    "coloured-letters.log": "ticket reassigned to [PER] this morning",
    "name-in-file-name.txt": "Dear [PER],\nyour notes are saved as [DATE]_[PER]_notes.txt for now.",
    "name-in-home-folder.txt": "could not open /Users/[PER]/Library/prefs.plist",
    "full-width-address.txt": "[PER] rang twice.\nHe wrote from [EMAIL] after that.",
    "lower-case-names.txt": "spoke to [PER] about it, he said [PER] would send the quote\n"
    "please cc [PER] and [PER] on this",
    "speaker-labels.txt": "[PER]: did it come yet\n[PER]: not yet\n[PER]: I will wait for him\n"
    "[PER]: thanks",
}
PARTS = {
    "mime-comments.eml": ["Yesterday [PER] met [PER]."],
    "quoted-reply.eml": [
        "> Last week I went through every clause of the new lease with [PER] \n"
        "> [PER] at the office, and we agreed on most of them."
    ],
    "attachments.eml": [
        "The papers are attached.",
        "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Lunch with [PER]\nEND:VEVENT\nEND:VCALENDAR",
        "[PER] signed the lease.",
        "first_name,last_name\n[PER],[PER]",
        "[A part that could not be read was left out.]",
    ],
}


@pytest.fixture(scope="module", autouse=True)
def encoder():
    try:
        Redactor()
    except InputError as error:
        if "--model fast" not in str(error):
            raise
        pytest.skip("Hugging Face cannot be reached")


@pytest.fixture
def redacted(symbnn, inputs):
    def run(command):
        name, *options = command.split()
        result = symbnn("ner", "redact", inputs / "redaction" / name, *options)
        assert result.code == 0
        return result

    return run


def test_every_file_has_a_result(inputs):
    known = {own.split()[0] for own in (*RESULTS, *PARTS, "patient-given-family.json")}
    assert known == {path.name for path in (inputs / "redaction").iterdir()}


@pytest.mark.parametrize("command", RESULTS)
def test_a_file(redacted, command):
    assert re.sub(r"\x1b\[\d+m", "", redacted(command).out).strip() == RESULTS[command]


@pytest.mark.parametrize("name", PARTS)
def test_a_message(redacted, name):
    result = redacted(name)
    message = email.message_from_string(result.out, policy=email.policy.strict)
    leaves = [part for part in message.walk() if not part.is_multipart()]
    assert [part.get_payload(decode=True).decode().strip() for part in leaves] == PARTS[name]
    assert not re.search(r"(?i)ines|valdano|post\.example", result.out)
    assert ("scan.bin cannot be read, and is left out" in result.err) == (len(leaves) > 1)


def test_nested_names(redacted):
    assert json.loads(redacted("patient-given-family.json").out) == {
        "resourceType": "Patient",
        "id": "a9",
        "name": [{"family": "[PER]", "given": ["[PER]", "[PER]"]}],
        "gender": "female",
    }
