"""The terms of files that record none, as far as their ancestry shows."""

from symbnn_apps._files.archive import Archive
from symbnn_apps.ner._settings import CONLL_TERMS

# Adapting and calibrating keep a model's everyday words. These few came from a release's corpora.
_TERMS_OF_WORDS = {
    CONLL_TERMS: {"soccer", "division", "minister", "percent", "officials", "wednesday", "beat"},
    "CC BY-SA 4.0": {"sagde", "danske", "contos", "milhões", "birthday"},
}


def inferred_terms(archive: Archive) -> str:
    """Returns the terms of the bundled model that a file of format 1 or 2 came from, if any."""
    version, metadata, _ = archive
    if version == 1:  # It has no such words, and nothing else tells where it came from.
        is_conll = metadata["labels"] == ["LOC", "MISC", "ORG", "PER"]
        return f"Not recorded, but probably: {CONLL_TERMS}" if is_conll else ""
    words = {*metadata["everyday_words"]}
    return "; ".join(terms for terms, own in _TERMS_OF_WORDS.items() if own <= words)
