import re
import shutil
import subprocess
from pathlib import Path

import pytest

from symbnn_apps import InputError
from symbnn_apps.ner import Tagger, evaluate
from symbnn_apps.ner._model.saving import bundled_path, load_model, save_model
from symbnn_apps.ner._settings import BUNDLED_MODELS, RESEARCH_ONLY_MODELS

EVERYDAY_TEXT = [
    "The [London:LOC]-based firm hired [Jean-Paul Dubois:PER] from [Rolls-Royce:ORG].",
    "It is an [Apple:ORG]-backed supplier.",
    "[Johnson & Johnson:ORG] and [Procter & Gamble:ORG] both raised prices.",
    "The contract is with [Northwind Logistics, LLC:ORG] of [Ohio:LOC].",
    "[June:PER] said she would call [Hope:PER] on [Sunday:DATE].",
    "hey did u see what [priya:PER] sent to [marcus:PER] from [google:ORG] lol",
    "Please ask [Дмитрий Иванов:PER] or [王小明:PER] about it.",
    "Send it to [22 Acacia Ave, Leeds LS1 4AB:ADDRESS] by [3 May 2024:DATE] at [5 pm:TIME].",
    "It costs [$3.5m:MONEY], up [12%:PERCENT].",
]
WHEN = ("DATE", "TIME")
GREETINGS_AND_SUFFIXES = {
    "greeting_before_name": [(3, 8, "PER"), (45, 51, "PER"), (81, 86, "PER")],
    "jr_suffix": [(18, 38, "PER"), (70, 91, "PER"), (106, 112, "LOC"), (114, 131, "PER")],
}
OTHERS_OF_THEIR_KIND = {
    "Dear Ms. Lindqvist,\n\nYour refund was approved.\n\nKind regards,\nTobias": "Lindqvist|Tobias",
    "Good morning Yusuf, the van is outside.": "Yusuf",
    "Hello everyone,\n\nThe office closes early today.": "",
    "The estate passed to Edwin Thackeray, Sr. after the war.": "Edwin Thackeray, Sr.",
}
# As commit 846271f tagged it.
RELEASE_TEXT = (
    "Maria Okonkwo told Danish radio that Tarnwell would leave Porto for the Olympic Games."
)
RELEASE_ENTITIES = [
    ("Maria Okonkwo", "PER", 0.973647),
    ("Danish", "MISC", 0.970486),
    ("Tarnwell", "PER", 0.446336),
    ("Porto", "LOC", 0.713471),
    ("Olympic Games", "MISC", 0.860473),
]


def bundled(name):
    """A transformer model downloads its real encoder."""
    try:
        return Tagger(name)
    except InputError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip("Hugging Face cannot be reached")


@pytest.mark.xdist_group("real encoder")
@pytest.mark.parametrize("model", ["fast", "accurate"])
def test_the_open_models_find_what_people_write(model):
    english = bundled(model)
    for marked in EVERYDAY_TEXT:
        found = english.tag(re.sub(r"\[|:[A-Z]+\]", "", marked))
        assert [(e.text, e.label) for e in found] == re.findall(r"\[(.+?):([A-Z]+)\]", marked)


@pytest.mark.xdist_group("real encoder")
@pytest.mark.parametrize("model", ["fast", "accurate", "conll-fast", "conll-accurate"])
def test_greetings_and_suffixes(model, inputs):
    english = bundled(model)
    for name, expected in GREETINGS_AND_SUFFIXES.items():
        found = english.tag((inputs / f"{name}.txt").read_text(encoding="utf-8"))
        assert [(e.start, e.end, e.label) for e in found if e.label not in WHEN] == expected
    for text, names in OTHERS_OF_THEIR_KIND.items():
        assert "|".join(e.text for e in english.tag(text) if e.label not in WHEN) == names


@pytest.mark.xdist_group("real encoder")
@pytest.mark.parametrize("model", ["conll-fast", "conll-accurate"])
def test_the_conll_models_keep_their_scores_on_news(model, data_dir, write):
    english = bundled(model)
    documents = (data_dir / "conll2003/eng.testa").read_text("utf-8").split("-DOCSTART-")
    scores = evaluate(write("-DOCSTART-".join(["", *documents[1::8]])), english)
    assert scores["f1"] > (0.945 if english._runner.model.encoder.is_contextual else 0.92)
    assert scores["ece"] < 0.03


@pytest.mark.parametrize("name", ["accurate", "conll-accurate", "multilingual"])
def test_a_model_holds_none_of_its_encoder_and_names_its_revision(name):
    assert bundled_path(name).stat().st_size < 6_000_000
    model = load_model(name)
    assert len(model.encoder.revision) == 40


def test_the_conll_models_have_its_types_and_terms():
    for model in map(load_model, RESEARCH_ONLY_MODELS):
        assert model.labels == ["LOC", "MISC", "ORG", "PER"]
        assert "research only" in model.origin.terms
    assert load_model("multilingual").labels == ["LOC", "ORG", "PER"]
    assert all(load_model(name).origin.terms for name in BUNDLED_MODELS)


@pytest.mark.parametrize("command", ["tag", "train", "redact"])
def test_the_help_marks_the_research_only_models(command, symbnn):
    text = "".join(symbnn("ner", command, "--help").out.split())
    assert [n for n in BUNDLED_MODELS if f",{n}(researchonly)" in text] == [*RESEARCH_ONLY_MODELS]


def test_the_word_vectors_are_kept_once_but_a_users_model_is_whole(tmp_path):
    assert load_model("fast").encoder is load_model("conll-fast").encoder
    assert bundled_path("fast").stat().st_size < 2_000_000
    assert sum(file.stat().st_size for file in bundled_path("fast").parent.iterdir()) < 44_000_000
    save_model(load_model("conll-fast"), tmp_path / "own")
    own = load_model(tmp_path / "own")
    assert own.encoder is not load_model("fast").encoder
    assert own.encoder.table.words == load_model("fast").encoder.table.words
    assert own.origin == load_model("conll-fast").origin


@pytest.mark.parametrize(
    ("file", "terms"),
    [
        ("846271f:conll2003", "research only"),
        ("85d02c9:accurate", "research only"),
        ("85d02c9:multilingual", "CC BY-SA 4.0"),
    ],
)
def test_a_released_file_gets_the_terms_of_its_ancestor(file, terms, write, saved):
    assert terms in load_model(released(file, write)).origin.terms
    assert load_model(saved.with_name("v2.tagger")).origin == load_model(saved).origin == ("", "")


def test_a_file_wins_over_a_bundled_name_and_a_folder_does_not(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(saved, "accurate")
    Path("fast").mkdir()
    assert Tagger("accurate").labels == ["COOK", "dish"]
    assert "PER" in Tagger("fast").labels
    with pytest.raises(
        FileNotFoundError, match="the bundled models are fast, accurate, multilingual"
    ):
        Tagger("acurate")


def released(file, write):
    """Returns a copy of the bundled model `COMMIT:NAME`."""
    command = ["git", "show", file.replace(":", ":apps/symbnn_apps/ner/data/") + ".tagger"]
    if not shutil.which("git"):
        pytest.skip("there is no git")
    shown = subprocess.run(command, capture_output=True, cwd=Path(__file__).parent)
    if shown.returncode:
        pytest.skip("the history is not here")
    return write(shown.stdout, "old.tagger")


def test_the_first_releases_bundled_model_tags_as_it_did(write):
    found = Tagger(released("846271f:conll2003", write)).tag(RELEASE_TEXT)
    assert [e[2:4] for e in found] == [e[:2] for e in RELEASE_ENTITIES]
    assert [e.confidence for e in found] == pytest.approx(
        [e[2] for e in RELEASE_ENTITIES], abs=1e-4
    )
