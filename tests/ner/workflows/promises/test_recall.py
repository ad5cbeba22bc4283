import re

import pytest

PEOPLE = ("--labels", "PER", "--model", "fast")


def test_the_report_counts_what_redaction_does(write, symbnn):
    rows = "John B-PER\nSmith I-PER\nthanked O\nthe B-PER\ndriver I-PER\nof O\nMary O\nLee O\n. O\n"
    result = symbnn("ner", "redact", "--labelled", write(rows), "--threshold", 0.3, *PEOPLE)
    assert "removes 0.500 of the 4 words of names" in result.out
    assert "0.500 of the other words" in result.out
    assert "recall is at least 0.000 on more of the same text" in result.out


def test_a_flawless_sample_promises_what_its_size_allows(labelled, symbnn):
    out = symbnn("ner", "redact", "--labelled", labelled(100), *PEOPLE).out
    promised = float(re.search(r"at least (\S+) on documents like these 100,", out)[1])
    assert promised == pytest.approx(0.05 ** (1 / 100), abs=0.002)  # 100 names, not 200 words.


def test_a_recall_chooses_the_threshold_or_is_refused(labelled, write, symbnn, refusal):
    text = write("John Smith left.", "a.txt")
    options = ("--labelled", labelled(40), *PEOPLE, "--recall")
    result = symbnn("ner", "redact", text, *options, 0.9)
    assert result.out == "[PER] left."
    assert "threshold 1 removes 1.000" in result.err
    assert "recall is at least 0.9 " in result.err
    line = refusal("redact", text, *options, 0.97)
    assert "too few" in line
    assert "about 3 times" in line
    offered = re.search(r"--recall (\S+) can be promised", line)[1]
    assert symbnn("ner", "redact", text, *options, offered).code == 0
    assert "needs --labelled" in refusal("redact", text, "--recall", 0.9)
    assert "no entity of type ORG" in refusal(
        "redact", "--labelled", labelled(9), "--labels", "org", "--model", "fast"
    )
