"""Recall of people by the origin of their names, swapped into dev sentences that are read alone.

The lists are short and model-written: common names of each language or region, as they are spelt
in English text. They show differences, and are no sample of any population.
"""

import random

from _scoring import cached, cut_for
from _shared import DEV, UNER, corpus, parser_for, save

from symbnn_apps.ner._corpora.schemes import Span, to_spans, to_tags
from symbnn_apps.ner._corpora.scoring import are_right, gold_spans
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._model.judging import decode
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._settings import BUNDLED_MODELS, TagSettings

SENTENCES = 120  # For full names, and as many for given names.
NAMES = {
    "English": (
        "James Emily Oliver Sarah Thomas Hannah George Megan Luke Rachel Peter Claire",
        "Walker Hughes Bennett Foster Palmer Griffiths Webb Harrison Cole Marshall Reid Turner",
    ),
    "Spanish": (
        "José Lucía Alejandro Carmen Javier Ximena Diego Rocío Mateo Pilar Andrés Inés",
        "García Núñez Herrera Vargas Jiménez Ortiz Castillo Rojas Ibáñez Mendoza Cruz Salazar",
    ),
    "Slavic": (
        "Wojciech Agnieszka Dmytro Oksana Miloš Jelena Sergei Ludmila Tomáš Zofia Bogdan Vesna",
        "Nowak Kovalenko Petrović Dvořák Wójcik Bondar Horvat Sokol Melnyk Kaczmarek Jurić Král",
    ),
    "Arabic": (
        "Ahmed Fatima Khalid Layla Youssef Noor Tariq Mariam Bilal Salma Hamza Rania",
        "Haddad Mansour Khalil al-Sayed Nasser Darwish Saleh al-Amin Hamdan Qasim Farouk Najjar",
    ),
    "South Asian": (
        "Arjun Lakshmi Rahul Ananya Suresh Deepika Imran Meera Venkat Shreya Harpreet Nusrat",
        "Sharma Iyer Chowdhury Patel Reddy Banerjee Nair Gill Kulkarni Perera Rao Siddiqui",
    ),
    "Chinese": (
        "Wei Xiaoling Jun Mei Haoran Ying Zhiqiang Fang Yuxuan Lan Jianguo Qing",
        "Wang Li Zhang Liu Chen Yang Huang Zhao Wu Zhou Xu Sun",
    ),
    "Vietnamese": (
        "Minh Linh Tuan Huong Duc Thao Quang Ngoc Hai Trang Khanh Phuong",
        "Nguyen Tran Le Pham Hoang Vu Dang Bui Do Ngo Duong Ly",
    ),
    "West African": (
        "Chinedu Ngozi Kwame Abena Oluwaseun Funmilayo Mamadou Aminata Emeka Adwoa Tunde Yetunde",
        "Okafor Adeyemi Mensah Diallo Boateng Eze Traoré Owusu Balogun Ndiaye Nwosu Asante",
    ),
}


def with_name(sentence: Sentence, name: list[str], document: int) -> Sentence:
    """Puts the name in place of the sentence's one person, who is then its only gold entity."""
    ((start, end, _),) = (span for span in to_spans(sentence.tags) if span.label == "PER")
    tokens = [*sentence.tokens[:start], *name, *sentence.tokens[end:]]
    tags = to_tags([Span(start, start + len(name), "PER")], len(tokens))
    return sentence._replace(tokens=tokens, tags=tags, document=document)


def main() -> None:
    """Full names go where a name of two tokens stood, and given names where one of one did."""
    args = parser_for(__doc__).parse_args()
    rng = random.Random(0)

    def frames(file: str, length: int) -> list[Sentence]:
        return [
            s
            for s in corpus(args.data / file)
            if [b - a for a, b, label in to_spans(s.tags) if label == "PER"] == [length]
            and 5 < len(s.tokens) < 25
        ]

    kinds = {
        "full": rng.sample(frames(DEV, 2) + frames(UNER, 2), SENTENCES),
        "given": rng.choices(frames(UNER, 1), k=SENTENCES),
    }
    results: dict[str, dict[str, dict[str, float]]] = {name: {} for name in BUNDLED_MODELS}
    for model in BUNDLED_MODELS:
        runner = Runner(cached(model), TagSettings())
        for origin, lists in NAMES.items():
            rng, results[model][origin] = random.Random(0), {}
            for kind, own in kinds.items():
                parts = [text.split() for text in lists][: 2 if kind == "full" else 1]
                swapped = [with_name(s, [*map(rng.choice, parts)], n) for n, s in enumerate(own)]
                swapped = cut_for(runner.model, swapped)
                found = [span for *_, spans in decode(runner, swapped) for span in spans]
                results[model][origin][kind] = are_right(gold_spans(swapped), found).mean()
    save("names", results)


if __name__ == "__main__":
    main()
