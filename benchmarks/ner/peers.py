"""Scores spaCy's small and transformer models on the raw web text, as `accuracy.py` scores ours.

Their types are mapped and their spans trimmed as the teacher's are for training.
"""

import json
import subprocess
from pathlib import Path

from _shared import UNER, parser_for, save
from accuracy import offsets_f1, raw_texts

from open_text.labels import labelled
from open_text.sources import for_teacher
from symbnn_apps.ner._corpora.schemes import Span

_IN_PEER = """
import json, sys, spacy
nlp = spacy.load(sys.argv[1], exclude=["tagger", "parser", "attribute_ruler", "lemmatizer"])
docs = nlp.pipe(json.load(sys.stdin), batch_size=8)
json.dump([[(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in docs], sys.stdout)
"""


def main() -> None:
    """Writes each model's F1."""
    parser = parser_for(__doc__)
    parser.add_argument("python", type=Path, help="a Python that has both models")
    args = parser.parse_args()
    texts, results = raw_texts(args.data / UNER), {}
    given = [for_teacher(text) for text, _ in texts]
    for model in ("en_core_web_sm", "en_core_web_trf"):
        command = [args.python, "-c", _IN_PEER, model]
        printed = subprocess.check_output(command, input=json.dumps(given), text=True)
        cache = dict(zip(given, json.loads(printed), strict=True))
        found = ([*map(Span._make, labelled(text, cache).entities)] for text, _ in texts)
        results[model] = offsets_f1(texts, found)
    save("peers", results)


if __name__ == "__main__":
    main()
