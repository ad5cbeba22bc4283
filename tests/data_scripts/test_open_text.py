import itertools
import re

import pytest

from open_text import labels, made_up, sources
from open_text.grammar import Grammar, read_rules
from open_text.spacing import typed
from open_text.texts import Entity, Text, write
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.schemes import to_spans


def marked(text):
    """Returns a text with its entities in brackets."""
    words = text.text
    for start, end, label in reversed(text.entities):
        words = f"{words[:start]}[{label} {words[start:end]}]{words[end:]}"
    return words


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A folder with a WordNet of sixty invented names."""
    folder = tmp_path_factory.mktemp("data")
    (folder / "wordnet31").mkdir()
    lines = [
        f"1 {file} n 01 Zor{letter}_Ka{letter} 0 001 @i 2 n 0000 | a group\n"
        for file, letter in itertools.product([14, 15, 18], "abcdefghijklmnopqrst")
    ]
    (folder / "wordnet31/data.noun").write_text("".join(lines), "utf-8")
    return folder


@pytest.mark.parametrize("dev", [False, True])
def test_every_template_gives_clean_spans(data, dev):
    grammar = Grammar(data, 0, dev)
    for template in itertools.chain(*grammar.rules.values()):
        text, entities = grammar.document(template)
        assert not re.search(r"[{}]|\[[A-Z]{3,} |\\[nt]", text), template
        assert all(a.end <= b.start for a, b in itertools.pairwise(entities)), template
        for start, end, _ in entities:
            assert re.fullmatch(r"[^\s,](?:.*[^\s,])?", text[start:end]), template


def test_marks_expand_as_documented(data):
    text = Grammar(data, 0).document("[{07..07}] {|}[ORG {B..B} [LOC x] Inc.]. {first1}/{first1^}")
    first = text.text[text.entities[1].start : text.entities[1].end]
    assert marked(text) == f"[07] [ORG B x Inc.] [PER {first}]/[PER {first.upper()}]"


def test_the_trainer_reads_the_spans_as_written(data, tmp_path):
    texts = list(made_up.up_to(5000, made_up.documents(Grammar(data, 0))))
    write(tmp_path / "made-up.jsonl", texts)
    sentences = read_corpus(tmp_path / "made-up.jsonl", Columns(), "utf-8", "pieces")
    read = [("".join(s.tokens[a:b]), kind) for s in sentences for a, b, kind in to_spans(s.tags)]
    written = [(text[a:b], kind) for text, entities in texts for a, b, kind in entities]
    bare = [[(re.sub(r"\W", "", name), kind) for name, kind in own] for own in (read, written)]
    assert bare[0] == bare[1]
    assert len({kind for _, kind in read}) == 9


def test_the_dev_file_has_other_templates_and_family_names(data):
    train, dev = read_rules(False), read_rules(True)
    for rule in ("mail", "chat", "record", "famous", "wordname"):
        assert dev[rule]
        assert {*train[rule]}.isdisjoint(dev[rule])
    grammars = Grammar(data, 0), Grammar(data, 0, dev=True)
    ours, theirs = ({own.document("{last}").text for _ in range(300)} for own in grammars)
    assert ours.isdisjoint(theirs)


def test_swapping_changes_names_alone(data):
    spans = [Entity(0, 7, "PER"), Entity(13, 19, "MONEY"), Entity(23, 28, "LOC")]
    real = Text("Ann Lee paid $5,000 in Italy, she said.\nNo name is in this line.", spans)
    texts = list(itertools.islice(made_up.swapped(Grammar(data, 0), [real]), 30))
    shape = r"(?i)\[PER [^]]+] paid \[MONEY \$5,000] in \[LOC [^]]+], she said\."
    assert all(re.fullmatch(shape, marked(text)) for text in texts)
    assert len({text.text for text in texts}) > 20


@pytest.mark.parametrize(
    ("teachers", "ours"),
    [
        ("in [GPE the United States'] view", "in the [LOC United States]' view"),
        ("ask [PERSON Dr. Ann Lee's] aide", "ask Dr. [PER Ann Lee]'s aide"),
        ("[PERSON Ann\nThanks]", "[PER Ann]\nThanks"),
        ("[FAC Mosques\n\nShah Mosque]", "Mosques\n\n[LOC Shah Mosque]"),
        ("at [ORG Acme Inc.] or [PRODUCT Zune.]", "at [ORG Acme Inc.] or [MISC Zune]."),
        ("US$[MONEY 5] or [MONEY $9][MONEY K]", "[MONEY US$5] or [MONEY $9K]"),
        ("[CARDINAL two] to [PERSON ann@example.com]", "two to ann@example.com"),
        (
            "at 12 [FAC Elm Street], [GPE Salem], OR 97301",
            "at [ADDRESS 12 Elm Street, Salem, OR 97301]",
        ),
    ],
)
def test_the_teachers_spans_are_mapped_and_trimmed(teachers, ours):
    text, found = "", []
    for kind, name, rest in re.findall(r"\[(\w+) ([^]]+)]|([^[]+)", teachers):
        found += [(len(text), len(text + name), kind)] * bool(kind)
        text += name + rest
    assert marked(labels.labelled(text, {text: found})) == ours


def test_the_teacher_adds_only_other_types_to_a_post(tmp_path):
    rows = "@ B-PER|ann B-PER|ca O|n't O|see O|Bo O|Black B-ORG|Friday I-ORG|today O|! O"
    (tmp_path / "btc.dev").write_text(rows.replace("|", "\n").replace(" ", "\t"), "utf-8")
    (post,) = sources.tweets(tmp_path / "btc.dev")
    cache = {
        sources.for_teacher(post.text): [(15, 17, "PERSON"), (24, 30, "DATE"), (31, 36, "DATE")]
    }
    both = labels.labelled(post.text, cache, post.entities)
    assert marked(both) == "@[PER ann] can't see Bo [ORG Black Friday] [DATE today]!"


def test_tokens_are_joined_as_they_were_typed():
    tokens = "\" We do n't owe AT & T $ 5 ( or 10 % ) , \" Jo 's son said ."
    assert (
        typed(tokens.split(), False, False) == "\"We don't owe AT&T $5 (or 10%),\" Jo's son said."
    )
