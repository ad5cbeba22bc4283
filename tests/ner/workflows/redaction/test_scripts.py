import json

import pytest

from symbnn_apps.ner import Redactor
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._settings import BUNDLED_MODELS
from symbnn_apps.ner._workflows.redaction.recognisers.scripts import reads_only_english

PROSE = [
    "请在下周之前把签好的合同寄给王小明、他现在已经搬到了新的办公室",
    "اتصل بمحمد صلاح غدا صباحا من أجل توقيع العقد الجديد في المكتب",
    "Иван сказал, что завтра он не сможет прийти на встречу с нами",
]


@pytest.mark.parametrize("text", PROSE)
def test_prose_that_the_model_cannot_read_is_left_out(symbnn, write, text):
    path = write(json.dumps({"n": 1, "text": f"It says: {text}."}), "a.json")
    result = symbnn("ner", "redact", path, "--model", "fast")
    assert json.loads(result.out) == {"n": 1, "text": "It says: [UNREAD]."}
    assert result.code == 1
    assert "--model multilingual" in result.err.splitlines()[-1]


def test_python_says_so_too_unless_no_names_are_wanted(redactor, capsys):
    assert redactor.redact(PROSE[0]) == "[UNREAD]"
    assert "--model multilingual" in capsys.readouterr().err
    assert Redactor("fast", labels=["EMAIL"]).redact(PROSE[0]) == PROSE[0]


def test_names_and_symbols_are_no_prose(redactor):
    text = "Please ask Дмитрий Иванов or 王小明 about it, or محمد صلاح."
    assert redactor.redact(text) == "Please ask [PER] or [PER] about it, or [PER]."
    assert "[UNREAD]" not in redactor.redact("The angles are α, β, γ, δ, ε and θ.")


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_only_the_multilingual_model_is_trusted_with_other_scripts(name):
    assert reads_only_english(load_model(name).familiarity.words) == (name != "multilingual")
