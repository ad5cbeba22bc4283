"""Presidio with spaCy's small model, run by `run.py` in an environment of its own.

That environment needs `presidio-analyzer` and `en_core_web_sm`. Standard input is a JSON list of
[text, heading]; standard output has a list of [start, end, type] for each.
"""

import json
import re
import sys

import tldextract
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider


def main() -> None:
    # The e-mail recogniser would otherwise download the list of suffixes that it ships with.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    settings = NlpEngineProvider().nlp_configuration
    settings["models"] = [{"lang_code": "en", "model_name": "en_core_web_sm"}]
    ignored = settings["ner_model_configuration"]["labels_to_ignore"]
    ignored[:] = [label for label in ignored if not label.startswith("ORG")]  # `run.py` decides.
    engine = NlpEngineProvider(nlp_configuration=settings).create_engine()
    analyzer = AnalyzerEngine(nlp_engine=engine)
    found = []
    for text, heading in json.load(sys.stdin):
        context = re.findall("[a-z]+", heading.lower())
        results = analyzer.analyze(text, "en", context=context) if text else []
        found.append([(r.start, r.end, r.entity_type) for r in results])
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
