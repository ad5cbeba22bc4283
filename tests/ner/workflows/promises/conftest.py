import json
import random

import pytest

_FILLERS = {
    "PER": ["John Smith", "Maria Gonzalez", "Peter Brown", "Anna Weber", "David Jones", "Mary Lee"],
    "LOC": ["France", "Berlin", "Japan", "London", "Brazil", "Chicago"],
}


@pytest.fixture
def labelled(write):
    """Writes made-up records. In a share of them, the place is the name of a team."""

    def write_records(count, teams=0.0):
        rng, lines = random.Random(count), []
        for number in range(count):
            person, place = (rng.choice(names) for names in _FILLERS.values())
            is_team = rng.random() < teams
            text = f"{person} said that " + (
                f"{place.lower()} won ." if is_team else f"he lives in {place} ."
            )
            spans = [
                {
                    "start": (start := text.lower().index(name.lower())),
                    "end": start + len(name),
                    "label": label,
                }
                for name, label in ((person, "per"), (place, "team" if is_team else "loc"))
            ]
            lines.append(json.dumps({"id": number, "text": text, "spans": spans}) + "\n")
        return write("".join(lines), f"{count}.jsonl")

    return write_records
