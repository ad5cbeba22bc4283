import dataclasses
import itertools
import random

import numpy as np
import pytest

from symbnn_apps._files.archive import load_archive, save_archive
from symbnn_apps.ner import Tagger
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._corpora.training_set import Corpus
from symbnn_apps.ner._encoders.word_vectors import WordVectors
from symbnn_apps.ner._model.confidence.likeness import KnownText
from symbnn_apps.ner._model.saving import load_model, save_model
from symbnn_apps.ner._training.dev_set import calibrate

PEOPLE = [*map(" ".join, itertools.product(["Anna", "John", "Maria"], ["Smith", "Jones", "Lee"]))]
SPORT = "scored twice in the second half of the match ."
MONEY = "said that profits and shares would rise this quarter ."
STRANGE = "lol omg Peter Brown haha xoxo\n\nPaul Green: whisk eggs, flour, butter; bake slowly"


def corpus(rest, labelled, count=150):
    """One sentence in each document. Only a share of the names is labelled."""
    rng, sentences = random.Random(0), []
    for number in range(count):
        tokens = f"{rng.choice(PEOPLE)} {rest}".split()
        tags = ["B-PER", "I-PER"] if rng.random() < labelled else ["O", "O"]
        sentences.append(Sentence(tokens, tags + ["O"] * (len(tokens) - 2), [], number, 0))
    return Corpus(rest, sentences, ["PER"])


def calibrated(*dev):
    """Calibrates `fast`'s head as one on a transformer would be."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WordVectors, "is_contextual", True)
        return calibrate(load_model(None), dev)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A model with caution, and the same without."""
    folder, calibration = (
        tmp_path_factory.mktemp("caution"),
        calibrated(corpus(SPORT, 1), corpus(MONEY, 0.5)),
    )
    for name, own in (
        ("with", calibration),
        ("without", dataclasses.replace(calibration, caution=None)),
    ):
        save_model(dataclasses.replace(load_model(None), calibration=own), folder / name)
    return folder / "with", folder / "without"


def confidences(path, text):
    return np.array([entity.confidence for entity in Tagger(path).tag(text)])


def test_strange_text_gets_the_worst_corpus_precision_and_known_text_is_left_alone(files):
    recipe = "John Smith whisked the eggs, flour and butter, and baked them slowly."
    [cautious], [plain] = (confidences(path, recipe) for path in files)
    assert plain > 0.8
    assert cautious == pytest.approx(0.5, abs=0.12)
    np.testing.assert_array_equal(*(confidences(path, f"Anna Lee {SPORT}") for path in files))


def test_caution_never_raises_a_confidence(files):
    cautious, plain = (confidences(path, STRANGE) for path in files)
    assert len(plain) >= 2
    assert (cautious <= plain).all()


def test_a_passages_caution_owes_nothing_to_its_batch(files):
    tagger, texts = Tagger(files[0]), [f"Anna Lee {SPORT}", STRANGE, f"John Lee {MONEY} lol omg"]
    assert list(tagger.tag_many(texts)) == [*map(tagger.tag, texts)]


def test_caution_takes_two_sizeable_corpora_and_a_transformer():
    assert calibrated(corpus(SPORT, 1), corpus(MONEY, 0.5, count=20)).caution is None
    assert calibrate(load_model(None), [corpus(SPORT, 1), corpus(MONEY, 0.5)]).caution is None


def test_calibrating_on_ones_own_text_drops_the_caution(files, write, records, tmp_path):
    rows = (map("{} {}\n".format, s.tokens, s.tags) for s in corpus(MONEY, 0.9).sentences)
    own = write("\n".join(map("".join, rows)))
    records("calibrate", own, "--model", files[0], "--out", tmp_path / "own", "--json")
    assert load_model(tmp_path / "own").calibration.caution is None


def test_damaged_known_text_is_refused(files, news, refusal, tmp_path):
    _, metadata, arrays = load_archive(files[0], "tagger", 2)
    arrays["known/centre"] = arrays["known/centre"][1:]
    save_archive(tmp_path / "model", "tagger", 2, metadata, arrays, compress=False)
    assert "damaged" in refusal("tag", news, "--model", tmp_path / "model")


def test_new_passages_of_a_known_kind_are_told_from_another_kind():
    rng = np.random.default_rng(0)
    kinds = 5 + rng.normal(size=(3, 1, 100)) + 0.3 * rng.normal(size=(3, 1_000, 100))
    known = KnownText.of([kinds[0, :700], kinds[1, :100]])
    assert len(known.directions) <= 400
    assert known.likeness(np.vstack(kinds[:2, 700:])).mean() > 0.95
    assert not known.likeness(kinds[2]).any()
