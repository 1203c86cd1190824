from decimal import Decimal

from hull_tui.cancel import Cancel
from hull_tui.cli.remedies import worded
from hull_tui.connectors.sources.firehose import sender_warnings
from hull_tui.hub.store import erased
from hull_tui.hub.stream_merge import trait_types
from tests.connectors.sources.firehose.sender import item, op, raw, track, traits
from tests.driver import values


def test_numbers_stay_exact_and_widen(site):
    long = "12345678901234567890.123456789"
    site.send(
        traits(raw("12345678901234567890.0"), {"a": 0.1, "b": 2**63 - 1, "c": raw(long), "d": 1, "e": True}),
        traits("12345678901234567890", {"a": op("inc", 0.2), "b": op("inc", 1), "c": op("dec", raw("1e-9"))}),
    )
    site.send(traits("12345678901234567890", {"a": op("inc", 99.7), "d": 2.5, "e": op("inc", 1), "f": 1e300}))
    assert site.rows("SELECT a, b, c, d, e, f FROM users") == [
        (100, 2**63, Decimal(long[:-1] + "8"), Decimal("2.5"), 2, Decimal("1e300"))
    ]
    assert "Rejected" not in site.log()


def test_a_value_that_would_make_text_is_rejected_by_itself(site):
    site.space.load("users", values("external_id seats name empty", ("u1", 1, "Al", None), ("u2", 2, "Bo", None)))
    site.send(
        traits("u1", {"seats": "many", "name": 7, "empty": 5, "new": True}),
        traits("u2", {" Seats ": "42", "name": op("inc", 1), "empty": [1], "new": "FALSE"}),
    )
    assert site.rows("SELECT seats, name, empty, new FROM users ORDER BY 1") == [
        (1, "7", 5, True),
        (42, "Bo", None, False),
    ]
    assert "item 1 of batch 1: the value of seats: it would turn the attribute from integer into text" in site.log()
    site.send(traits("u1", {"name": None, "unheard_of": None}))
    assert site.column("SELECT name FROM users ORDER BY seats") == [None, "Bo"]


def test_names_of_times(site):
    site.send(traits("u1", {"a_at": 1700000000, "b_at": 1700000000123, "c_date": "2024-02-29", "d_at": "soon"}))
    assert site.rows("SELECT a_at, b_at, c_date FROM users") == [
        ("2023-11-14T22:13:20Z", "2023-11-14T22:13:20.123Z", "2024-02-29")
    ]
    assert "d_at: it is not a real date" in site.log()
    site.send(traits("u1", {"a_at": "2024-01-01", "c_date": "2024-03-01T12:00:00+02:00", "up_to_date": True}))
    assert site.rows("SELECT a_at, c_date, up_to_date FROM users") == [
        ("2024-01-01T00:00:00Z", "2024-03-01T10:00:00Z", True)
    ]


def test_odd_items_cost_only_themselves(site):
    odd = {"hull_id": 1, "anonymous_ids": [], "": 1, "x" * 201: 1, "a\0": 1, "\ud800": 1, "half": ["\udfff"]}
    odd |= {"huge": raw("1e999999999999999999999"), "long": raw("7" * 5000), "wide": raw("7" * 50), "o": op("mul", 2)}
    kept = {'it\'s "x"); --': "a\0'b", "rowid": op("set", {"operation": raw("1.10000000000000000000001")})}
    site.send(
        None,
        7,
        {"type": "traits"},
        item("explode", {}, "u2"),
        item("traits", [], "u2"),
        traits("u\0", {}),
        traits({"email": "nobody"}, {}),
        traits({"external_id": ["u2"]}, {}),
        traits(None, {}, account={"domain": "gmail.com"}),
        item("track", {"event": "Paid"}, account="a1"),
        track("u2", " "),
        track("u2", "Paid", created_at="yesterday"),
        traits(" u1 ", odd | kept | {"email": "U1@Example.com"}, account={"domain": "gmail.com"}, subject="user"),
    )
    shown = """* EXCLUDE (hull_id, anonymous_ids, hull_segments, hull_created_at, hull_updated_at, hull_external_ids,
                   hull_former_emails)"""
    assert site.rows(f"SELECT {shown} FROM users") == [
        ("u1", "u1@example.com", None, 1, ["\ufffd"], "a\0'b", {"operation": Decimal("1.10000000000000000000001")})
    ]
    assert site.rows("SELECT 1 FROM accounts UNION ALL SELECT 1 FROM events") == []
    for reason in ("NUL", "free-mail", "accounts have no events", "no event name", "created_at", "reserved", "wide"):
        assert reason in site.log()


def test_new_attributes_and_log_lines_are_bounded(site, monkeypatch):
    monkeypatch.setattr(trait_types, "MOST_ATTRIBUTES", 60)
    site.send(traits("u1", {f"n{number}": number for number in range(3000)}))
    site.send(traits("u1", {"n59": op("inc", 1)}), traits("u2", {"n58": 1, "n60": 1}))
    assert site.rows("SELECT n0, n58, n59 FROM users ORDER BY external_id") == [(0, 58, 60), (None, 1, None)]
    assert len(site.rows("FROM users")[0]) == 10 + 60
    assert "attributes already" in site.log()
    assert len(site.space.warnings()) <= sender_warnings.MOST_IN_A_MINUTE + 1


def test_only_an_event_id_makes_two_events_one(site):
    twice = [track("u1", "Seen", properties={"A": 1})] * 2
    site.send(*twice, *(track("u1", "Paid", event_id=7, properties={name: 1}) for name in "ba"))
    site.send(*twice, track("u1", "Paid", event_id="7", properties={"a": 2, "c": None}))
    assert site.rows("SELECT event, properties FROM events ORDER BY 1") == [
        ("Paid", {"a": 2, "b": 1}),
        *[("Seen", {"a": 1})] * 4,
    ]
    imported = values("external_id event timestamp a", ("u1", "Seen", "2025-05-06T07:08:09.123Z", 1))
    assert site.space.load("events", imported) == {"created": 1}
    assert site.space.load(
        "events", values("external_id event timestamp event_id a", ("u1", "Paid", 1, 7, 2)), "erp"
    ) == {"updated": 1}


def test_a_hub_id_finds_its_profile_even_after_merges(site):
    site.send(traits("u1", {}), traits({"email": "a@x.example"}, {}), traits({"anonymous_id": "v"}, {}))
    [visitor] = site.column("SELECT hull_id FROM users WHERE anonymous_ids = ['v']")
    site.send(traits({"email": "a@x.example", "anonymous_id": "v"}, {}))
    site.send(traits({"external_id": "u1", "email": "a@x.example"}, {}))
    site.send(
        traits({"id": visitor}, {"a": 1}), traits(None, {"b": 2}, sub=str(visitor)), traits({"id": 999}, {"a": 3})
    )
    assert site.rows("SELECT external_id, a, b FROM users") == [("u1", 1, 2)]
    assert site.column("SELECT event FROM events") == ["User merged"] * 2
    assert "there is no user with the id 999" in site.log()


def test_one_email_on_many_users_is_one_merge(site):
    site.send(*(traits({"external_id": n, "email": "all@x.example"}, {"n": n}) for n in range(2000)))
    assert site.rows("SELECT count(*), count(*) FILTER (n::VARCHAR = external_id) FROM users") == [(2000, 2000)]


def test_changes_have_history_and_move_segments(site):
    site.space.load("users", values("external_id plan", ("u1", "free"), ("u2", "free")))
    site.space.segment("paying", "plan = 'pro'")
    site.send(traits("u1", {"plan": "pro"}), traits("u2", {"plan": "free"}))
    with site.hub.session(Cancel()) as session:
        assert session.run("SELECT segments FROM store.users_0 ORDER BY external_id") == [("paying",), (None,)]
        changes = "store.history JOIN store.commits USING (seq) WHERE field != 'segments'"
        assert session.run(f"SELECT old, connector, revision, run FROM {changes}") == [("free", "site", 1, None)]


def test_erased_people_leave_the_inbox_and_stay_out(site):
    uuid = "0a0b0c0d-0000-4000-8000-00000000000f"
    theirs = [{"email": " Gone@X.example"}, f"{{{uuid.upper()}}}", "gone", {"anonymous_id": "v"}, {"id": 4}]
    site.accept(
        *(traits(claim, {}) for claim in theirs),
        traits({"external_id": "GONE", "anonymous_id": "v"}, {}),
        traits("v", {}),
    )
    site.journal.inbox.erase(
        {("contact", "gone@x.example"), ("external_id", uuid), ("external_id", "gone"), ("anonymous_id", "v")}, {4}, {}
    )
    assert site.journal.inbox.waiting("site") == 2
    with site.hub.session(Cancel(), writing=True) as session:
        session.run(
            f"INSERT INTO store.erased SELECT {erased.digest(session, 'contact', repr('gone@x.example'))}, 1, NULL"
        )
    site.send(track(theirs[0], "Seen"))
    assert site.column("SELECT external_id FROM users ORDER BY 1") == ["GONE", "v"]


def test_a_number_that_no_warehouse_could_read_is_rejected_inside_json_too(site):
    huge, tiny = raw("1e999999"), raw("1e-999999")
    site.send(
        traits("u1", {"listed": [{"n": tiny}], "kept": [raw("1.50e300")]}),
        track("u1", "Property", properties={"n": huge}),
        track("u1", "Context", url=[huge]),
    )
    assert site.column("SELECT count(*) FROM events") == [0]
    assert site.column("SELECT kept::VARCHAR FROM users") == ["[1.50e300]"]
    assert "the value of listed: a number has more than" in site.log()


def test_the_status_says_what_waits_and_what_was_rejected(site):
    site.accept(traits("u1", {"hull_id": 1}))
    assert "wait to be merged: 1" in worded(site.space.workspace.connector("site").messages[-1])
    site.drain()
    connector = site.space.workspace.connector("site")
    assert (connector.status, len(connector.messages), "hull_id" in worded(connector.messages[0])) == (
        "warning",
        1,
        True,
    )


def test_an_event_outside_the_years_1_to_9999_is_rejected(site):
    times = ["0000-06-01", "9999-12-31T23:59:59-23:00", -70_000_000_000, "9999-12-31T23:59:59Z"]
    site.send(*(track("u1", "Seen", created_at=time) for time in times))
    assert site.column("SELECT year(timestamp) FROM events") == [9999]
    assert "item 1 of batch 1 and 2 more: created_at is not a real date" in site.log()


def test_a_computed_name_is_rejected_by_itself_and_computed_values_follow(site):
    site.send(traits("u1", {"seats": 1}))
    site.space.compute("price", "SELECT hull_id, seats * 10 AS mrr FROM users")
    site.space.compute("visits", "SELECT hull_user_id AS hull_id, count(*) AS visits FROM events GROUP BY 1")
    site.space.segment("large", "mrr > 15")
    site.space.segment("back", "visits > 0")
    site.send(traits("u1", {"seats": 2, "mrr": 7}), traits("u1", {"MRR": None}), track("u1", "Came"))
    assert "and 1 more: the value of mrr: it is computed by price" in site.log()
    with site.space.workspace._hub.session(Cancel()) as session:  # as the merge left it
        assert session.run("SELECT mrr, visits, hull_segments FROM users") == [(20, None, ["large"])]
    assert site.rows("SELECT mrr, visits, hull_segments FROM users") == [(20, 1, ["back", "large"])]
