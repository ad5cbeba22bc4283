"""What the tagger's benchmarks share: where the corpora are, raw texts, and result files."""

import argparse
import hashlib
import itertools
import json
import re
import sys
from pathlib import Path
from typing import Any

from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._model.saving import bundled_path

ROOT = Path(__file__).parents[2]
RESULTS = Path(__file__).parent / "results"
TRAIN, DEV, TEST = (f"conll2003/eng.{part}" for part in ("train", "testa", "testb"))
UNER = "uner-ewt/en_ewt-ud-dev.iob2"
UNER_LABELS = ["PER", "LOC", "ORG"]

sys.path.append(str(ROOT / "data_scripts"))  # For `bundled_taggers`, the models' recipes.

_CODE = ("tfp_symbnn", "symbnn_core", "apps/symbnn_apps/_training", "apps/symbnn_apps/ner")


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """Returns a parser that takes the folder of corpora."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    return parser


def corpus(path: Path) -> list[Sentence]:
    """Reads a tagged file."""
    return read_corpus(path, Columns(), "utf-8")


def raw_documents(path: Path) -> list[str]:
    """Returns a corpus's documents as ordinary text, with a line for each sentence."""
    documents = itertools.groupby(corpus(path), lambda sentence: sentence.document)
    texts = ("".join(" ".join(s.tokens) + "\n" for s in sentences) for _, sentences in documents)
    return [re.sub(r" (?=[,.;:?!)]\s|'s |n't )|(?<=[($]) ", "", text) for text in texts]


def recipe_folder(work: Path, *files: Path) -> Path:
    """Returns the folder for runs of today's recipe on these corpora and scripts.

    Much of a recipe is constants in the code, so the name is a hash of the code as well.
    """
    code = sorted(path for folder in _CODE for path in (ROOT / folder).rglob("*.py"))
    digest = hashlib.sha256()
    for path in (*code, bundled_path("fast"), *files):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    folder = work / f"recipe-{digest.hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def save(name: str, result: Any) -> None:
    """Writes `results/NAME.json`, with numbers rounded, and prints it."""
    rounded = json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 4))
    text = json.dumps(rounded, indent=1)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    print(text)
