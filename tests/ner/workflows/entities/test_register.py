"""Grouping and counting, with no model."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps.ner._workflows.entities.names import read_name, title_before
from symbnn_apps.ner._workflows.entities.register import Register


def rows(*documents):
    """Each document is a list of (text, label, confidence) and perhaps a title."""
    register = Register()
    for mentions in documents:
        for mention in mentions:
            register.add(*mention)
        register.end_document()
    register.end()
    return list(register.rows())


def sizes(label, text):
    """Returns the mentions in each row. A bar parts documents, and a semicolon mentions."""
    documents = ([(name.strip(), label, 0.9) for name in own.split(";")] for own in text.split("|"))
    return [row.mentions for row in rows(*documents)]


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("PER", "Okonkwo; Maria Okonkwo; Maria; M. Okonkwo; OKONKWO, Maria; Ms Okonkwo; Okonkwo's"),
        ("PER", "John Fitzgerald Kennedy; John F. Kennedy; J. F. Kennedy; President Kennedy"),
        ("PER", "Robert Jones; Bob Jones; Bob; Dr. Jones"),
        ("PER", "Gabriel García Márquez; Garcia Marquez"),
        ("PER", "Martin Luther King Jr.; King; Martin Luther King, Jr."),
        ("PER", "Jürgen Müller | Juergen Mueller | JURGEN MULLER"),
        ("PER", "Muammar Gaddafi | Muammar Gadhafi"),
        ("PER", "Ann B. Lee | Ann Lee"),
        ("PER", "Mr Smith; Smith"),
        ("PER", "OKONKWO Maria; Maria Okonkwo, MD; Okonkwo M."),
        ("ORG", "Siemens AG | Siemens | SIEMENS A.G. | Siemens Group"),
        ("ORG", "Procter & Gamble Co. | Procter and Gamble"),
        ("ORG", "Wal-Mart | Walmart | Wal Mart, Inc."),
        ("ORG", "World Health Organisation | the World Health Organization | W.H.O."),
        ("ORG", "British Broadcasting Corporation; BBC"),
        ("ORG", "Federal Bureau of Investigation; FBI"),
        ("ORG", "Bank of England; BoE"),
        ("ORG", "Goldman; Goldman Sachs; Goldman | Goldman"),
        ("LOC", "U.S. | United States | USA | the United States of America"),
        ("LOC", "St. Petersburg | Saint Petersburg"),
        ("LOC", "New South Wales; NSW"),
        ("LOC", "New York City; New York; NYC"),
    ],
)
def test_forms_of_one_name_are_one_row(label, text):
    assert len(sizes(label, text)) == 1


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("PER", "John Smith; Mary Smith; Smith"),
        ("PER", "John Smith; Jane Smith; J. Smith"),
        ("PER", "Daniel Berg; Daniela Berg; Mario Berg; Maria Berg"),
        ("PER", "John Smith | Smith | J. Smith"),
        ("PER", "Michelle Rossi; Michele Rossi; Michael Rossi; Michal Rossi"),
        ("PER", "Md Rahman; Abdul Rahman; Sen Gupta; Raj Gupta"),
        ("PER", "Hassan Ali; Ali Hassan"),
        ("PER", "John Smith; Mrs Smith"),
        ("PER", "Kim Smith; Mr Smith; Mrs Smith"),
        ("PER", "Mr Smith | Mrs Smith"),
        ("PER", "George H. W. Bush; George W. Bush"),
        ("PER", "John Smith; John Smith Jr."),
        ("PER", "Mary Jane Smith; J. Smith"),
        ("ORG", "Siemens Energy AG; Siemens AG"),
        ("ORG", "Deutsche Bank; Deutsche Telekom; Deutsche"),
        ("ORG", "University of Washington; Washington University"),
        ("ORG", "University of Texas; Texas"),
        ("ORG", "Bank of America | Bank"),
        ("ORG", "American Bar Association; American Bankers Association | ABA"),
        ("LOC", "New York; York; West Virginia; Virginia; Mexico City; Mexico"),
        ("LOC", "Austria; Australia; Slovakia; Slovenia; Niger; Nigeria; 北京; 南京"),
        ("MONEY", "$1.5; $15; €15"),
    ],
)
def test_other_names_stay_apart(label, text):
    assert set(sizes(label, text)) == {1}


def test_a_surname_belongs_to_the_person_of_its_own_document():
    assert sizes("PER", "Ann Lee; Lee; Lee | Bo Lee; Lee | Lee | Ann Lee") == [4, 2, 1]


def test_a_firm_is_not_its_branch():
    assert sizes("ORG", "Google; Google; Google Cloud; Google") == [3, 1]
    assert sizes("ORG", "Google Cloud; Google" + "| Google" * 3) == [3, 2]


def test_among_many_names_an_acronym_needs_a_definition():
    crowd = "; ".join(f"{a}x {b}x Qx" for a in "CDEFGHIJKLMNOPR" for b in "CDEFGHIJKLMNOPR")
    assert max(sizes("ORG", f"Boston Medical Works | {crowd} | BMW")) == 1
    assert max(sizes("ORG", f"{crowd}; Boston Medical Works; BMW | BMW")) == 3


def test_a_row_names_counts_and_lists():
    first = [(text, "PER", 0.9) for text in ("ANN LEE", "Ann Lee", "Lee", "Lee")]
    second = [("Oslo", "LOC", 0.5), ("Ann Lee", "PER", 0.9), ("Roe", "PER", 0.9, "Mrs.")]
    assert rows(first, second) == [
        ("Ann Lee", "PER", 5, 2, pytest.approx(0.9), ("Lee", "ANN LEE")),
        ("Oslo", "LOC", 1, 1, 0.5, ()),
        ("Mrs. Roe", "PER", 1, 1, 0.9, ("Roe",)),
    ]


def test_a_doubtful_type_yields_and_a_sure_one_stays():
    def labels(*documents):
        return [(row.label, row.mentions) for row in rows(*documents)]

    assert labels([("Henry Ford", "PER", 0.99), ("Ford", "ORG", 0.5)]) == [("PER", 2)]
    assert labels([("Henry Ford", "PER", 0.99), ("Ford", "ORG", 0.95)]) == [("PER", 1), ("ORG", 1)]
    assert labels([("Acme", "LOC", 0.4)], [("Acme", "ORG", 0.7)]) == [("ORG", 2)]


def test_a_repeated_mistake_gains_nothing():
    (row,) = rows(*[[("Monday", "PER", 0.6)] * 30] * 30)
    assert row.confidence == pytest.approx(0.6)


def test_a_title_is_read_only_before_the_name():
    texts = ["said Mrs. Lee", "Mr\nLee", "we miss Lee", "Mr Day, Lee", "Amr Lee"]
    assert [title_before(text, text.index("Lee")) for text in texts] == ["Mrs.", "Mr", "", "", ""]


VOCABULARY = "Ann Lee A. L Mr Mrs Jr. of the & Co AL Bob Robert , 李 \u0301 's US City"
WORDS = st.sampled_from(VOCABULARY.split())
MENTIONS = st.tuples(
    st.lists(WORDS, min_size=1, max_size=4).map(" ".join) | st.text(min_size=1, max_size=4),
    st.sampled_from(["PER", "ORG", "LOC", "dish"]),
    st.floats(0, 1),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(MENTIONS, max_size=8), max_size=4))
def test_every_mention_is_counted_once(documents):
    table = rows(*documents)
    assert sum(row.mentions for row in table) == sum(map(len, documents))
    assert all(1 <= row.documents <= min(row.mentions, len(documents)) for row in table)
    assert all(0 <= row.confidence <= 1 for row in table)
    listed = {text for row in table for text in (row.name, *row.aliases)}
    assert {text for own in documents for text, *_ in own} <= listed


def test_a_name_can_be_pickled():
    name = pickle.loads(pickle.dumps(read_name("PER", "Ann Lee")))
    assert (name, name.words) == (read_name("PER", "LEE, Ann"), ("ann", "lee"))
