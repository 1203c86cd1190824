"""Two hubs take the same random steps, and only one skips unchanged rows. They must hold and report the same."""

import os
from collections import Counter
from contextlib import ExitStack, closing
from random import Random

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources import row_filter
from hull_tui.errors import UsageError
from hull_tui.hub.identity import router
from hull_tui.hub.store import schema
from hull_tui.settings.model import Limits
from tests.connectors.sources.firehose.sender import SECRET, item, track, traits
from tests.connectors.sources.firehose.site import Site
from tests.driver import Driver, values

# With 7, three systems write the same attributes and link to accounts. Many seeds have neither.
SEEDS = range(*map(int, wanted.split())) if (wanted := os.environ.get("HULL_TEST_SEEDS")) else [1, 7]
# Each town has identifiers of its own, so that one step tries many cases. # stands for its number.
TOWNS, PEOPLE = 40, 5
CHOICES = {
    "external_id": [*(f"u{n}-#" for n in range(PEOPLE + 1)), None],
    "email": [*(f"p{n}-#@x.example" for n in range(PEOPLE + 2)), None, "none@none.com"],
    "anonymous_id": ["k1-#", "k2-#", "k3-#", *[None] * 4],
    "account_id": ["u1-#", "u2-#", "u3-#", None],
    "domain": ["a#.example", "b#.example", "c#.example", "d#.example", None],
    "plan": ["free", 'the\n"team"', None],
    "seats": [1, 2, None],
    "hull_deleted": [1, *[0] * 5],
}
IDENTIFIERS = ["external_id email"] * 4 + [
    "external_id",
    "email",
    "external_id email anonymous_id",
    "email anonymous_id",
]
UNSTABLE = "lambda name: name NOT IN ('created_at', 'updated_at', 'step')"


def in_town(town, row):
    return {name: value.replace("#", str(town)) if isinstance(value, str) else value for name, value in row.items()}


class Table:
    """A source's rows, which change a little at a time, and its importer's settings."""

    def __init__(self, random, name, entity, prefix):
        self.random, self.name, self.entity = random, name, entity
        self.names = (random.choice(IDENTIFIERS) if entity == "users" else "external_id domain").split()
        others = ["plan", "seats", "hull_deleted", *["account_id"] * (entity == "users")]
        self.names += random.sample(others, random.randint(1, 3))
        self.towns = [list(map(self.row_of, random.sample(range(PEOPLE), PEOPLE - 2))) for _ in range(TOWNS)]
        self.settings = {"id_prefix": prefix} | self.some_settings()

    def some_settings(self):
        return {
            "priority": self.random.choice([0, 0, 0, 5]),
            "overwrite": self.random.random() < 0.85,
            "match_by_email": self.random.random() < 0.9,
            "missing_rows": self.random.choice(["keep", "remove"]),
        }

    def row_of(self, person):
        def value(name):
            is_own = name in ("external_id", "email") and self.random.random() < 0.85
            return CHOICES[name][person] if is_own else self.random.choice(CHOICES[name])

        return {name: value(name) for name in self.names}

    def change(self):
        random = self.random
        for rows in random.choices(self.towns, k=TOWNS // 2):
            change = random.choice(["cell"] * 4 + ["add", "remove", "order", "repeat"])
            if change == "add" or not rows:
                rows.append(self.row_of(random.randrange(PEOPLE)))
            elif change == "cell":
                random.choice(rows)[name] = random.choice(CHOICES[name := random.choice(self.names)])
            elif change == "remove":
                rows.remove(random.choice(rows))
            elif change == "repeat":
                rows.append(dict(random.choice(rows)))
            else:
                random.shuffle(rows)
        if random.random() < 0.03:
            self.settings |= self.some_settings()
        if random.random() < 0.03 and "seats" in self.names:
            self.towns[0].append(self.row_of(0) | {"seats": random.choice([2.5, "many"])})

    def sync(self, space, is_incremental=False, **options):
        towns = self.towns[: TOWNS // 2] if is_incremental else self.towns
        rows = [in_town(town, row).values() for town, rows in enumerate(towns) for row in rows]
        sql = values(" ".join(self.names), *rows) + " WHERE :import_start_date IS NOT NULL" * is_incremental
        return space.attempt(self.entity, sql, self.name, **self.settings, **options)


def random_item(random, town):
    user = {name: random.choice(CHOICES[name][:3]) for name in random.sample(list(CHOICES)[:3], random.randint(1, 2))}
    user, verb = in_town(town, user), random.choice(["traits", "traits", "alias", "unalias", "track", "link", "email"])
    if verb == "track":
        return track(user, "Came", created_at="2026-01-01")
    if verb == "link":
        return traits(user, {}, account=f"u{random.randint(1, 3)}-{town}", subject="user")
    if verb == "email":
        return traits(user, in_town(town, {"email": random.choice([None, *CHOICES["email"][:2]])}))
    name = random.choice(["plan", "seats"] if verb == "traits" else ["anonymous_id"])
    return item(verb, in_town(town, {name: random.choice(CHOICES[name][:3])}), user)


def random_step(random, tables, space, runs):
    """What to do to a hub, given its Firehose."""
    rare = ["merge", "split", "undo", "erase", "unblock", "drop", "placeholders", "remove", "events", "incremental"]
    kind = random.choice(["sync"] * 48 + ["send"] * 7 + rare)
    people = space.rows("SELECT hull_id, hull_external_ids FROM users ORDER BY 1")
    joined = [(hull_id, key) for hull_id, ids in people if len(ids) > 1 for key in ids]
    if kind == "send":
        items = [random_item(random, town) for town in range(0, TOWNS, 2)]
        return lambda site: site.send(*items)
    if kind == "merge" and len(people) > 1:
        (first, _), (second, _) = random.sample(people, 2)
        return lambda site: site.space.workspace.repairs.merge("users", first, second, Cancel())
    if kind == "split" and joined:
        chosen = random.choice(joined)
        return lambda site: site.space.workspace.repairs.split("users", *chosen, Cancel())
    if kind == "undo" and runs:
        run = random.choice(runs[-3:])
        return lambda site: site.space.workspace.undo(run, Cancel())
    if kind == "erase" and people:
        hull_id, _ = random.choice(people[:3])
        return lambda site: site.space.workspace.removals.erase(hull_id, Cancel()) and None
    if kind == "unblock":
        key = f"p{random.randrange(PEOPLE)}-0@x.example"
        return lambda site: site.space.workspace.removals.unblock(key, Cancel()) and None
    if kind == "drop":
        return lambda site: site.space.workspace.removals.drop_attribute("users", "plan", Cancel()) and None
    if kind == "placeholders":
        limits = Limits(extra_placeholders=tuple(f"u{random.randrange(PEOPLE)}-{town}" for town in range(5)))
        return lambda site: site.space.workspace.settings.apply({"workspace": limits}, "Placeholders") and None
    if kind == "events":
        people = [[random.choice(CHOICES[name]) for name in ("external_id", "email")] for _ in range(TOWNS)]
        rows = [
            [*in_town(town, dict(enumerate(ids))).values(), "Came", "2026-01-01"] for town, ids in enumerate(people)
        ]
        return lambda site: site.space.attempt("events", values("external_id email event timestamp", *rows))
    table, dry, force = random.choice(tables), random.random() < 0.05, random.random() < 0.8
    if kind == "remove":
        name = table.name
        table.name += random.choice(["", "_renamed"])
        return lambda site: site.space.workspace.settings.remove(name) and None
    table.change()
    return lambda site: table.sync(site.space, kind == "incremental", dry=dry, force=force)


def result_of(step, site, session, runs):
    try:
        run = step(site)
    except UsageError as error:
        return Counter([str(error)])
    runs += [run.id] if run else []
    parts = session.column(
        "SELECT table_name FROM duckdb_tables() WHERE regexp_matches(table_name, '^(users|accounts)_\\d')"
    )
    stored = {
        table: session.column(f"SELECT t::VARCHAR FROM (SELECT COLUMNS({UNSTABLE}) FROM store.{table}) t ORDER BY 1")
        for table in [*parts, "claims", "history", "tombstones", "attributes"]
    }
    stored["history"] = [row for row in stored["history"] if "created_at" not in row]
    stored["run"] = [str(run and (run.status, run.counts, run.error))]
    return Counter(f"{table} {row}" for table, rows in stored.items() for row in rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_skipping_changes_neither_results_nor_counts(tmp_path, seed, monkeypatch, skips):
    monkeypatch.setenv("SITE_SECRET", SECRET)
    monkeypatch.setattr(schema, "ATTRIBUTES_IN_A_PART", 1)  # so that a second table takes part
    monkeypatch.setattr(router, "MOST_PEOPLE_PER_ANONYMOUS_ID", 2)
    random, hubs, runs = Random(seed), [], []
    prefixes = {"app": "", "crm": "crm:", "desk": random.choice(["", "crm:", "desk:"])}
    tables = [Table(random, name, "users", prefix) for name, prefix in prefixes.items()][: random.randint(2, 3)]
    if any("account_id" in table.names for table in tables):
        tables.append(Table(random, "firms", "accounts", ""))
    with ExitStack() as stack:
        for name in ("skipping", "comparing"):
            (tmp_path / name).mkdir()
            site = Site(Driver(tmp_path / name))
            stack.enter_context(closing(site.space.workspace))
            stack.enter_context(closing(site.journal))
            hubs.append((site, stack.enter_context(site.hub.session(Cancel()))))
        for _ in range(24):
            step = random_step(random, tables, hubs[0][0].space, runs)
            monkeypatch.setattr(row_filter, "FEWEST_ROWS", 0)
            skipping = result_of(step, *hubs[0], runs)
            monkeypatch.setattr(row_filter, "FEWEST_ROWS", 10_000)
            comparing = result_of(step, *hubs[1], [])
            assert skipping - comparing == comparing - skipping == Counter()
    assert sum(skips) > TOWNS
