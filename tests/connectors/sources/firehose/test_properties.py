import json
import random
import re
from collections import Counter
from decimal import Decimal

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.firehose import exact_json, refusals
from hull_tui.connectors.sources.firehose.intake import accept
from hull_tui.connectors.sources.firehose.senders import Senders
from hull_tui.hub.stream_merge import call_order, clean_items
from tests.connectors.sources.firehose.model import Model
from tests.connectors.sources.firehose.sender import SECRET, body_of, dumped, item, op, raw, signed, track, traits


def random_item(chance, world):
    """Each world has a few identifiers of its own, so that its items keep running into each other."""

    def claim(*names):
        chosen = chance.sample(names, chance.choice([1, 1, 2, len(names)]))
        shapes = {"email": "{}@x.example", "domain": "{}.example"}
        return {name: shapes.get(name, "{}").format(f"w{world}-{chance.randrange(3)}") for name in chosen}

    user, account = claim("external_id", "email", "anonymous_id"), claim("external_id", "domain")
    operation = chance.choice(["set", "setIfNull", "inc", "dec"])
    body = {chance.choice("ab"): op(operation, chance.choice([1, 20, 300, *[None] * (operation == "set")]))}
    create = chance.random() > 0.2
    return chance.choice(
        [
            *[traits(user, body, create=create)] * 3,
            traits(None, body, account=account, create=create),
            traits(user, body, account=account, subject=chance.choice(["user", "account"])),
            traits(user, body, subject="account") if world == 0 else track(user, "Seen"),
            item("alias", claim("anonymous_id", "anonymous_id"), user),
            item("unalias", claim("anonymous_id", "anonymous_id"), user),
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_items_apply_as_if_one_after_the_other(site, seed, monkeypatch):
    monkeypatch.setattr(call_order, "MOST_LINKING_PASSES", 1000)
    chance, model = random.Random(seed), Model()
    start = {"a": op("set", 0), "b": op("set", 0)}
    windows = [[traits("first", start), traits(None, start, account="first")]]
    # Within one merge, unrelated profiles may be created in any order, so only the last merge has several steps.
    windows += [[random_item(chance, world) for _ in range(size) for world in range(60)] for size in (1, 1, 1, 1, 9)]
    for window in windows:
        site.send(*window)
        for each in window:
            model.apply(each)

    def described(profile):
        return profile and (profile.external_id, profile.contact, profile.values.get("a"), profile.values.get("b"))

    assert Counter(site.rows("SELECT external_id, domain, a, b FROM accounts")) == Counter(
        map(described, model.accounts)
    )
    found = site.rows("""
        SELECT u.external_id, email, u.a, u.b, array_to_string(anonymous_ids, ' '), c.external_id, domain, c.a, c.b,
               (SELECT count(*) FROM events WHERE hull_user_id = u.hull_id AND event = 'Seen')
        FROM users u LEFT JOIN accounts c ON c.hull_id = hull_account_id""")
    assert Counter(found) == Counter(
        (*described(each), " ".join(sorted(each.anonymous_ids)), *(described(each.account) or [None] * 4), each.events)
        for each in model.users
    )


TEXTS = ["", " ", "u1", "a@b.example", "\0", "\ud800", "é😀", "'", '"[{', "\\", "2024-02-30", "2024-02-29", "1", "true"]
TEXTS += ["9999-12-31T23:59:59-23:00", "0000-01-01", "infinity", "NaN", "[1]", "1e5", "-0", "\x1e\x1f"]
NUMBERS = ["0", "-0.0", "1.5", "1e38", "1e-38", "1e308", "1e-400", "1e400", "9" * 19, "9" * 38, "0." + "3" * 30]
NAMES = ["a", "B", "c_at", "email", "id", "external_id", "anonymous_id", "domain", "operation", "value", "hull_x", ""]


def random_json(chance, depth=0):
    shape = chance.randrange(6 if depth < 3 else 4)
    if shape == 4:
        return [random_json(chance, depth + 1) for _ in range(chance.randrange(3))]
    if shape == 5:
        return {chance.choice(NAMES + TEXTS): random_json(chance, depth + 1) for _ in range(chance.randrange(3))}
    return chance.choice([TEXTS, TEXTS, [*map(raw, NUMBERS)], [None, True, False, 7]][shape])


def test_json_comes_back_with_every_digit():
    chance = random.Random(1)
    for _ in range(2000):
        text = dumped(random_json(chance))
        assert json.loads(
            exact_json.encoder(lambda number: None)(exact_json.decoded(text)), parse_float=Decimal
        ) == json.loads(text.replace(rb'"\ud800"', rb'"\ufffd"'), parse_float=Decimal)


@pytest.mark.parametrize("seed", range(2))
def test_no_item_fails_a_merge_or_harms_another(site, seed, monkeypatch):
    monkeypatch.setattr("hull_tui.connectors.sources.firehose.sender_warnings.MOST_IN_A_MINUTE", 10_000)
    chance = random.Random(seed)

    def odd(usual):
        return random_json(chance) if chance.random() < 0.15 else usual

    def odd_item(number):
        user = {chance.choice(["external_id", "email", "anonymous_id"]): odd(f"{number}@x.example")}
        change = op(odd(chance.choice(["set", "setIfNull", "inc", "dec"])), random_json(chance))
        event = {name: odd(None) for name in ("event_id", "created_at", "source", "context", "ip")}
        kind, body = chance.choice(
            [
                *[("traits", {chance.choice(NAMES): chance.choice([change, random_json(chance)]) for _ in "abc"})] * 3,
                ("track", event | {"event": odd("Seen"), "properties": odd({"a": random_json(chance)})}),
                (chance.choice(["alias", "unalias"]), {"anonymous_id": odd(f"v{number}")}),
            ]
        )
        return odd(item(odd(kind), odd(body), odd(user), odd(None), create=chance.random() > 0.1))

    good = traits("good", {"count": op("inc", 1)})
    for _ in range(2):
        site.send(*(each for number in range(200) for each in (odd_item(number), good)))
    assert site.column("SELECT count FROM users WHERE external_id = 'good'") == [400]
    assert site.rows("FROM users") and site.rows("FROM events")


SCRAPS = [
    b'"',
    b"\\",
    b"[",
    b"]",
    b"{",
    b"}",
    b",",
    b":",
    b".",
    b"\0",
    b"\xff",
    b"\xc3",
    b"\\ud800",
    b"\\u0000",
    b"null",
]
SCRAPS += [b"[" * 5000, b'{"a":' * 5000, b"9" * 5000, b"e999999999999999999999", b"NaN", b"\xef\xbb\xbf"]
CLAIMS = ["iss", "exp", "nbf", "sub", "io.hull.subjectType", "io.hull.create", "io.hull.asUser", "io.hull.asAccount"]


def mutated(chance, body):
    for _ in range(chance.randint(1, 3)):
        start, other = chance.randrange(len(body) + 1), chance.randrange(len(body) + 1)
        scrap = chance.choice([b"", chance.choice(SCRAPS), chance.randbytes(2), body[other : other + 30]])
        body = body[:start] + scrap + body[start + chance.choice([0, 0, 1, 5, len(body)]) :]
    return body


def test_any_bytes_are_accepted_or_refused(site):
    chance, statuses = random.Random(1), Counter()
    sender = Senders(site.journal, Cancel()).admit(site.id, SECRET.encode())
    properties = {"total": 9.5, "items": [1, {"a": None}], "note": "x" * 300}
    good = body_of(
        site.id, [traits("u1", {"n": op("inc", 1)} | properties), track("u1", "Paid", properties=properties)]
    )

    def with_odd_token():
        claims = {
            "iss": site.id,
            "io.hull.asUser": {"email": "a@x.example"},
            chance.choice(CLAIMS): random_json(chance),
        }
        token = chance.choice([signed(claims), signed(claims), signed(random_json(chance)), random_json(chance)])
        return dumped({"batch": [{"type": "traits", "body": {}, "headers": {"Hull-Access-Token": token}}]})

    makers = [lambda: mutated(chance, good)] * 4 + [with_odd_token] * 2
    makers += [lambda: chance.randbytes(chance.randrange(60)), lambda: dumped({"batch": random_json(chance)})]
    for _ in range(3000):
        try:
            accept(site.journal, sender, chance.choice(makers)())  # any other error would be a 500
            statuses[200] += 1
        except refusals.RequestError as error:
            str(error).encode()  # or it could not be answered
            statuses[error.status] += 1
    assert statuses.keys() == {200, 400, 401} and min(statuses.values()) > 100
    site.send()


def test_json_is_read_and_spelled_alike_by_the_usual_and_the_lenient_decoder():
    chance, encode = random.Random(2), exact_json.encoder(lambda number: None)
    edges = [2**63, -(2**63) - 1, 2**64, -(10**19) + 1, 10**399, "".join(map(chr, range(200))) + "\u2028", "\\ud800"]
    for value in [*edges, *(random_json(chance) for _ in range(500))]:
        text = dumped(value)
        assert encode(exact_json.decoded(text)) == encode(exact_json.decoded(b"\xef\xbb\xbf" + text))
    for value in edges:
        assert encode(exact_json.decoded(dumped(value))).decode() == json.dumps(value, ensure_ascii=False)


def test_ids_and_times_that_skip_the_cleaning_come_out_the_same(site, monkeypatch):
    uuid = "0a1b2c3d-0000-4000-8000-00000000000f"
    ids = [
        "7",
        "Ab",
        "a b",
        " c",
        "NULL",
        "n/a",
        "-",
        "é",
        "{}",
        "noreply@x",
        uuid,
        f"{{{uuid}}}",
        uuid.upper(),
        "Z" * 36,
    ]
    times = ["2026-02-28T23:59:59.123456+14:00", "2026-02-29T00:00:00Z", "2026-03-01T24:00:00Z", "2026-03-01T01:02:03Z"]
    times += ["2026-03-01T01:02:60Z", "2026-03-01T01:02:03.1234567Z", "2026-03-01T01:02:03.5-00:30"]
    for name in ("skipping", "cleaning"):
        users = [{kind: each} for each in ids for kind in ("external_id", "anonymous_id")]
        site.send(
            *(track(user, name, event_id=each, created_at=times[0]) for user in users for each in ids),
            *(track("7", name, created_at=time) for time in times),
        )
        monkeypatch.setattr(clean_items, "_TIDY_ID", re.compile("(?!)"))
        monkeypatch.setattr(clean_items, "_TIDY_TIME", re.compile("(?!)"))
    select = "SELECT hull_user_id, event_id, timestamp FROM events WHERE event = '{}' ORDER BY ALL"
    assert site.rows(select.format("skipping")) == site.rows(select.format("cleaning")) != []
