from random import Random

import pytest

from hull_tui.cancel import Cancel
from hull_tui.hub.importing import parts
from hull_tui.hub.store import schema
from tests.driving import values
from tests.hub.model import Model

CHOICES = {
    "external_id": ["u1", "u2", "u3", "u4", None, None, None],
    "email": ["a@x.example", "b@x.example", "c@x.example", "d@x.example", "e@x.example", None, None, None],
    "anonymous_id": ["k1", "k2", "k3", "k4", "k5", None, None],
    "plan": ["free", "team", None],
    "city": ["Lyon", "Oslo", None],
}


def random_rows(random):
    names = random.sample(["external_id", "email", "anonymous_id"], random.choice([1, 1, 2, 2, 3]))
    names += random.sample(["plan", "city"], random.randint(0, 2))
    return [{name: random.choice(CHOICES[name]) for name in names} for _ in range(random.randint(1, 5))]


@pytest.mark.parametrize("seed", range(25))
def test_the_set_based_merge_agrees_with_a_row_by_row_model(space, seed, monkeypatch):
    monkeypatch.setattr(schema, "ATTRIBUTES_IN_A_PART", 1)  # so that a second table takes part
    if seed % 2:  # as large imports are compared
        monkeypatch.setattr(parts, "FEW_ROWS", 0)
        monkeypatch.setattr(parts, "SLICE_ROWS", 2)
    random, model = Random(seed), Model()
    # Holding the hub open spares each step the time to open and close it.
    with space.workspace.hub.session(Cancel()):
        for _ in range(8):
            rows, connector, overwrite = random_rows(random), random.choice(["app", "crm"]), random.random() < 0.7
            sql = values(" ".join(rows[0]), *(row.values() for row in rows))

            counts = space.load("users", sql, connector, overwrite=overwrite)

            assert counts == {name: count for name, count in model.load(rows, connector, overwrite).items() if count}
            assert stored(space) == model.states()


def stored(space):
    people = space.column("SELECT users FROM users ORDER BY hull_id")
    return [
        (p["external_id"], p["email"], p["anonymous_ids"], {k: p[k] for k in ("plan", "city") if p.get(k)})
        for p in people
    ]
