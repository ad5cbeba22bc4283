import json
import re

import numpy as np
import pytest
from seqeval.metrics import classification_report
from seqeval.scheme import BILOU, IOB1, IOB2, IOBES, Tokens

from symbnn_apps.ner import evaluate
from symbnn_apps.ner._corpora.schemes import SCHEMES, to_spans, to_tags

GOLD = "Maria B-PER\nOkonkwo I-PER\nflew O\nto O\nBerlin B-ORG\n. O\n\nGerman O\ntrains O\nrun O\n"


def ratios(scores):
    return [scores[name] for name in ("precision", "recall", "f1")]


def test_conlleval_and_strict_rules(inputs, records):
    arguments = ["evaluate", inputs / "gold_pred_scoring.conll", "--predicted-column", 2, "--json"]
    (lenient,), (strict,) = records(*arguments), records(*arguments, "--strict")
    assert (lenient["rules"], ratios(lenient)) == ("conlleval", [0.5] * 3)
    assert strict["rules"] == "strict IOB2"
    assert ratios(strict) == pytest.approx([1 / 3, 1 / 4, 2 / 7])
    assert lenient["ece"] is lenient["error_auroc"] is None


@pytest.mark.parametrize(
    ("theirs", "ours"), [(None, "IOB2"), (IOB2, "IOB2"), (IOBES, "BIOES"), (BILOU, "BILOU")]
)
def test_scores_equal_seqevals_with_faults_in_both_files(write, theirs, ours):
    rng = np.random.default_rng(0)
    names = ["O", *(f"{prefix}-{label}" for prefix in SCHEMES[ours] for label in ("A", "x-y"))]
    drawn = rng.choice(["O", "B-A", "I-A", "B-x-y"], (100, 5))
    clean = np.array([to_tags(to_spans(row), 5, ours) for row in drawn])
    gold, guess = (
        np.where(rng.random(clean.shape) < share, rng.choice(names, clean.shape), clean)
        for share in (0.1, 0.3)
    )
    files = [
        write("\n".join("".join(f"w {tag}\n" for tag in row) for row in tags), name)
        for name, tags in (("gold", gold), ("guess", guess))
    ]
    scores = evaluate(files[0], predictions=files[1], strict=theirs is not None)
    options = {"mode": "strict", "scheme": theirs} if theirs else {}
    report = classification_report(gold.tolist(), guess.tolist(), output_dict=True, **options)
    for name, row in [*scores["types"].items(), ("micro avg", scores)]:
        assert [*ratios(row), row["entities"]] == pytest.approx(list(report[name].values()))


def test_strict_iob1_drops_a_whole_entity_where_seqeval_keeps_its_tail(write):
    gold, guess = ["I-X", "I-X", "O", "I-X", "O", "I-X"], ["B-X", "I-X", "O", "I-X", "O", "I-X"]
    path = write("".join(f"w {a} {b}\n" for a, b in zip(gold, guess, strict=True)))
    scores = evaluate(path, predicted_column=2, strict=True)
    assert (scores["rules"], ratios(scores)[:2]) == ("strict IOB1", [1, 2 / 3])
    assert [(e.start, e.end) for e in Tokens(guess, IOB1).entities] == [(1, 2), (3, 4), (5, 6)]


def test_one_stray_tag_does_not_change_the_strict_scheme(write):
    scores = evaluate(
        write("a B-X B-X\nb I-X I-X\nc B-Y B-Y\nd O S-Y\n"), predicted_column=2, strict=True
    )
    assert (scores["rules"], scores["f1"]) == ("strict IOB2", 1)


def test_a_model_is_scored_on_the_chosen_labels(write, records, symbnn):
    path = write(GOLD)
    (scores,) = records("evaluate", path, "--json")
    assert [scores[name] for name in ("sentences", "tokens", "entities")] == [2, 9, 2]
    assert ratios(scores) == pytest.approx([1, 1 / 2, 2 / 3])
    assert re.search("has no .*LOC, MISC.* not scored", symbnn("ner", "evaluate", path).err)
    (named,) = records("evaluate", path, "--json", "--labels", "PER,LOC,ORG,MISC")
    assert ratios(named) == pytest.approx([1 / 3, 1 / 2, 0.4])
    (chosen,) = records("evaluate", write(GOLD.lower()), "--json", "--labels", "per, ORG")
    assert ratios(chosen) == pytest.approx([1, 1 / 2, 2 / 3])


def test_tagged_output_scores_as_the_model_does(write, symbnn):
    gold = write(GOLD)
    guess = write(symbnn("ner", "tag", gold, "--format", "conll").out, "guess")
    assert ratios(evaluate(gold, predictions=guess)) == ratios(evaluate(gold))


def test_the_table_and_the_plot(write, symbnn, tmp_path):
    result = symbnn("ner", "evaluate", write(GOLD), "--plot", tmp_path / "plot.svg")
    assert "conlleval rules" in result.out
    assert "PER 1 1.0000 1.0000 1.0000" in " ".join(result.out.split())
    plot = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert "Reliability" in plot
    assert "Precision against coverage" in plot


def test_a_file_with_no_entities_scores_zero(write):
    scores = evaluate(write("it O\nrains O\n"))
    assert (scores["entities"], scores["f1"], scores["ece"]) == (0, 0, None)


def test_a_file_with_no_entities_shows_what_is_not_one(write, capsys):
    scores = evaluate(write("We O\nflew O\nto O\nBerlin O\n. O\n"))
    assert (scores["types"]["LOC"]["precision"], scores["ece"] > 0.5) == (0, True)
    assert "each one found is wrong" in capsys.readouterr().err


def test_a_type_under_another_usual_name_is_the_models(write, capsys):
    path = write(GOLD.replace("PER", "PERSON").replace("ORG", "GPE"))
    scores = evaluate(path)
    assert (scores["f1"], [*scores["types"]]) == (1, ["LOC", "PER"])
    assert "reading GPE as LOC, PERSON as PER" in capsys.readouterr().err
    assert [*evaluate(path, label_map={"PER": "person"})["types"]] == ["LOC", "PERSON"]
    assert evaluate(path, label_map={"GPE": "ORG"})["recall"] == 0.5


def test_a_name_inside_a_compound_counts_only_where_the_file_could_label_it(write, saved, symbnn):
    model, words = (
        saved.with_name("v3.tagger"),
        ["Clara", "ate", "with", "Farid-today", "汤面", "."],
    )
    tagged = symbnn("ner", "tag", write(text := " ".join(words), "a.txt"), "--model", model)
    assert '"Farid"' in tagged.out
    gold = write("".join(f"{word} {'O' if i else 'B-COOK'}\n" for i, word in enumerate(words)))
    scores = evaluate(gold, model)
    assert (scores["precision"], scores["tokens"]) == (1, len(words))
    spans = write(json.dumps({"text": text, "spans": [[0, 5, "COOK"]]}), "spans")
    assert evaluate(spans, model)["precision"] == 0.5
    rows = symbnn("ner", "tag", gold, "--model", model, "--format", "conll").out
    assert rows.split()[::2] == words
    assert ratios(evaluate(gold, predictions=write(rows, "guess"))) == ratios(scores)


def test_refusals(write, refusal, saved):
    gold = write(GOLD)
    other = write(GOLD.replace("trains", "buses"), "other")
    assert "line 8 has other tokens" in refusal("evaluate", gold, "--predictions", other)
    short = write(GOLD.partition("\n\n")[0], "short")
    assert "has 1 sentences" in refusal("evaluate", gold, "--predictions", short)
    assert "without a model" in refusal("evaluate", gold, "--predictions", gold, "--model", saved)
    assert "no type is called 'PERSON'" in refusal("evaluate", gold, "--labels", "PERSON")


def test_unshared_types_are_noted_and_can_be_mapped(write, symbnn, records, refusal):
    path = write(
        "Ann I-person B-PER\nAcme I-firm B-ORG\nUN I-group B-ORG\nin O O\nRome O B-LOC\n", "both"
    )
    arguments = ["evaluate", path, "--predicted-column", 2, "--json"]
    notes = symbnn("ner", *arguments).err
    assert "has no LOC, ORG, PER, unlike the predictions" in notes
    assert "has firm, group, person, unlike the predictions" in notes
    arguments += ["--map", "Person=per, firm=ORG,group=ORG"]
    assert [*records(*arguments)[0]["types"]] == ["ORG", "PER"]
    (scores,) = records(*arguments, "--labels", "PER,ORG,LOC")
    assert ratios(scores)[:2] == [3 / 4, 1]  # Neighbours that now have one type stay apart.
    assert [*scores["types"]] == ["LOC", "ORG", "PER"]
    assert not symbnn("ner", *arguments, "--labels", "PER,ORG").err
    assert "no type is called 'firms'" in refusal(*arguments, "--map", "firms=ORG")
    assert "expected pairs" in refusal(*arguments, "--map", "firm")
    assert "two new names" in refusal(*arguments, "--map", "firm=A,FIRM=B")


def test_a_models_type_can_be_mapped_onto_the_files(write, saved, capsys):
    path = write("Anna B-person\nmade O\nsoup B-dish\ntoday O\n. O\n")
    assert evaluate(path, saved)["recall"] == 0.5
    assert "has person, unlike the model" in capsys.readouterr().err
    assert evaluate(path, saved, label_map={"COOK": "person"})["types"]["person"]["f1"] == 1


def test_records_are_scored_against_records_whose_sentences_differ(write, refusal):
    text = "Ann saw Yahoo! Inc today"
    gold, guess = (
        write(json.dumps({"text": text, "spans": [[0, 3, "PER"], [8, end, "ORG"]]}), name)
        for name, end in (("gold", 18), ("guess", 13))
    )
    assert ratios(evaluate(gold, predictions=guess)) == [0.5] * 3
    assert "no columns" in refusal("evaluate", gold, "--predicted-column", 1)


def test_predictions_go_with_a_min_confidence_of_zero_as_in_the_first_release(write, records):
    gold = write("Anna B-PER\nleft O\n")
    (scores,) = records("evaluate", gold, "--predictions", gold, "--min-confidence", 0, "--json")
    assert scores["f1"] == 1
