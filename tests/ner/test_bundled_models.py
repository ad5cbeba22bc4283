import shutil
import subprocess
from pathlib import Path

import pytest

from symbnn_apps import InputError
from symbnn_apps.ner import Tagger, evaluate
from symbnn_apps.ner._model.saving import bundled_path, load_model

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


@pytest.fixture(scope="module", params=["fast", "accurate"])
def english(request):
    """`accurate` downloads its real encoder."""
    if request.param == "accurate":
        pytest.importorskip("tokenizers", reason="the encoders need Python 3.11")
    try:
        return Tagger(request.param)
    except InputError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip("Hugging Face cannot be reached")


@pytest.mark.xdist_group("real encoder")
def test_greetings_and_suffixes(english, inputs):
    for name, expected in GREETINGS_AND_SUFFIXES.items():
        found = english.tag((inputs / f"{name}.txt").read_text(encoding="utf-8"))
        assert [(e.start, e.end, e.label) for e in found] == expected
    for text, names in OTHERS_OF_THEIR_KIND.items():
        assert "|".join(entity.text for entity in english.tag(text)) == names


@pytest.mark.xdist_group("real encoder")
def test_the_english_models_keep_their_scores_on_news(english, data_dir, write):
    documents = (data_dir / "conll2003/eng.testa").read_text("utf-8").split("-DOCSTART-")
    scores = evaluate(write("-DOCSTART-".join(["", *documents[1::8]])), english)
    assert scores["f1"] > (0.945 if english._runner.model.encoder.is_contextual else 0.92)
    assert scores["ece"] < 0.03


@pytest.mark.parametrize("name", ["accurate", "multilingual"])
def test_a_model_holds_none_of_its_encoder_and_names_its_revision(name):
    assert bundled_path(name).stat().st_size < 6_000_000
    model = load_model(name)
    assert len(model.encoder.revision) == 40
    assert model.labels == ["LOC", *["MISC"] * (name == "accurate"), "ORG", "PER"]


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


def test_the_first_releases_bundled_model_tags_as_it_did(write):
    command = ["git", "show", "846271f:apps/symbnn_apps/ner/data/conll2003.tagger"]
    if not shutil.which("git"):
        pytest.skip("there is no git")
    shown = subprocess.run(command, capture_output=True, cwd=Path(__file__).parent)
    if shown.returncode:
        pytest.skip("the history is not here")
    found = Tagger(write(shown.stdout, "old.tagger")).tag(RELEASE_TEXT)
    assert [e[2:4] for e in found] == [e[:2] for e in RELEASE_ENTITIES]
    assert [e.confidence for e in found] == pytest.approx(
        [e[2] for e in RELEASE_ENTITIES], abs=1e-4
    )
