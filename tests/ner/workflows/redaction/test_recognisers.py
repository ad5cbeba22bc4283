import random
import re

import phonenumbers
import pytest

from symbnn_apps.ner import Redactor

IDENTIFIERS = {
    "EMAIL": "kestrel_77@post.example|o'neil+x@a.b.example|jo (at) post (dot) example|søren@å.dk",
    "PHONE": "+44 20 7946 0958|+1 (202) 555-0143 ext. 12|06 39 98 12 34|(02) 5550 1234|202.555.0143"
    "|+49 (0)30 / 23125-000|(11) 96162-5415|0044 20 7946 0958|＋４４ ２０ ７９４６ ０９５８",
    "ID": "DE89 3704 0044 0532 0130 00|de89370400440532013000|GB29 NWBK 6016 1331 9268 19"
    "|FR14 2004 1010 0505 0001 3M02 606|5555 5555 5555 4444|5555-5555-5555-4445|378282246310005"
    "|078-05-1120|QQ 12 34 56 C|RSSMRA85T10A562S|KD-4471902|123.456.789-09|198.51.100.23"
    "|2001:db8::8a2e:370:7334|00:1b:44:11:3a:b7|123e4567-e89b-12d3-a456-426614174000"
    "|**** **** **** 4444|Tm9vciBIYWRkYWQgc2lnbmVkLgo=",
    "DATE": "02/11/1974|11/23/74|1974-11-02|2.11.1974|2 November 1974|Nov. 2nd, 1974|02-Nov-74"
    "|2 de noviembre de 1974|1974年11月2日|second of November 1974|2024-03-01T10:00:00Z|19741102",
    "ADDRESS": "SW1A 1AA|K1A 0B1|94107-1234|12 Mill Lane|Lindenstraße 4a"
    "|PO Box 12|51.5014, -0.1419",
}
MEANING = (
    "Take 875/125 mg twice daily, and 20000 IU weekly.|BP 120/80, pulse 72, 37.2 C, HbA1c 48."
    "|It cost 1,250,000 or 1 250 000 EUR, not $1234567.89.|It rose 12.5% in 2019-2023 to 2500000."
    "|We met at 10:30-11:45 on 3 May, and in October 2023.|Use version 10.15.7.1 or v1.2.10."
    "|The total: 48213977.|We shipped 1234567 units.|It is 3.14159265, roughly."
    "|Scores were 1 2 3 4 5 6 7 8.|It has a 1920x1080 screen and error 0x80070005."
    "|Only 3 since 2019 had it.|It listens on 127.0.0.1.|He has Parkinson's disease."
    "|It was 1.250.000,00 EUR.|Take 100-100-50-100 of it.|It runs on 120.0.6099.129."
    "|Dear Sir, the Danish cheese is fine.|Customer: I want a refund."
)


@pytest.fixture(scope="module")
def shapes():
    return Redactor("fast", labels=list(IDENTIFIERS))


@pytest.mark.parametrize(
    ("label", "written"), [(k, own) for k, v in IDENTIFIERS.items() for own in v.split("|")]
)
def test_an_identifier_goes_whole(shapes, label, written):
    for frame in ("we have {} on file", "{}", "see ({}), or {}.\n"):
        assert shapes.redact(frame.replace("{}", written)) == frame.replace("{}", f"[{label}]")


@pytest.mark.parametrize("text", MEANING.split("|"))
def test_meaning_stays(redactor, text):
    assert redactor.redact(text) == text


@pytest.mark.parametrize("style", ["E164", "INTERNATIONAL", "NATIONAL"])
def test_every_countrys_telephone_numbers_go(shapes, style):
    examples = map(phonenumbers.example_number, sorted(phonenumbers.SUPPORTED_REGIONS))
    style = getattr(phonenumbers.PhoneNumberFormat, style)
    lines = [f"Tel: {phonenumbers.format_number(own, style)}" for own in examples if own]
    clean = shapes.redact("\n".join(lines)).splitlines()
    assert set(clean) <= {"Tel: [PHONE]", "Tel: [DATE]"}  # One spelling is also a date's.
    assert clean.count("Tel: [DATE]") <= 1 < len(clean)


def test_a_mistyped_card_goes(shapes):
    rng = random.Random(0)
    cards = [
        rng.choice(" -").join(f"{rng.randrange(10**4):04}" for _ in "1234") for _ in range(200)
    ]
    assert not re.search(r"\d", shapes.redact("".join(f"Use {card} now.\n" for card in cards)))


@pytest.mark.parametrize(
    "marked",
    [
        "Customer no. {ID 4471}, MRN {ID 55012}, the card ending in {ID 4444}, order #{ID 48213}.",
        "Loyalty card no. {ID 718061} costs 12345 and fits 250.",
        "Address: {ADDRESS the old mill, 7 kiln side} Phone: {PHONE 55 01 43}\nIt is damp.",
        "Address:\n{ADDRESS 7 Kiln Side}\n{ADDRESS Upper Marsh}\n\nIt is damp.",
        'surname: {PER long}\n"fname": "{PER Summer}", user={PER jd7} password: {ID hunter}',
        "Address: {ADDRESS 7 Kiln Side}\nI was born in Spring and like it\nI was born in 1974.",
        "We said 你好 and left.",
        r"It is in C:\Users\{PER zqwerty}\old and /home/{PER zz_top}/new.",
        "The file of {PER Семен Вдовенко} is with {PER 山田太郎} today.",
        "Здравствуйте, меня зовут {PER Иван Петров}.",
        "The password is {ID Tr0ub4dor&3}\npassword: {ID correct horse battery}",
        "It came by tcp/{ID 198.18.4.9} and /block/{ID 192.0.2.88}.",
        "Zip: {ADDRESS 10000}\nour no. {ID 12345}. "
        "Give 10000 units for $10000 or 123.45 to {ID 12345}.",
        r"It said \ud83d\ude_x and \ud83d.",
        "She saw Dr. {PER Long} about it.",
        "It is due in April.\nBest,\n{PER June}",
    ],
)
def test_what_is_found_without_the_tagger(saved, marked):
    redactor = Redactor(saved, labels=["PER", *IDENTIFIERS])  # This model knows only cooking.
    given, clean = (re.sub(r"\{(\w+) (.*?)\}", own, marked) for own in (r"\2", r"[\1]"))
    assert redactor.redact(given) == clean


def test_a_number_beside_a_place_is_a_postcode(redactor):
    assert (
        redactor.redact("Write to 10115 Berlin before 2030.") == "Write to [ADDRESS] before 2030."
    )


@pytest.mark.parametrize(
    "text",
    [
        "He lives on Elm Street, at number 27.",
        "We are on Mill Lane (no 6).",
        "Kozácká 3 has no hot water again.",
        "Wir wohnen An der Alten Mühle 17 in Kassel.",
        "Tenant of Salzring 9-5 called about the rent.",
        "we moved to kimalaisbulevardi 8 last spring and love it.",
    ],
)
def test_a_house_number_goes_from_an_address_of_unusual_shape(redactor, text):
    assert not re.search(r"\d", redactor.redact(text))


def test_a_reading_beside_a_name_is_no_house_number(redactor):
    assert redactor.redact("BP for Barbara 112/76 today.") == "BP for [PER] 112/76 today."
