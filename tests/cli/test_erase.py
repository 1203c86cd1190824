"""What an erasure says about others."""

import json

from tests.driver import files_holding, hull, values


def test_an_erasure_names_the_others_with_the_email_and_stores_nothing_of_it(space):
    space.workspace.members.add("grace", "admin")  # which starts the audit log
    people = [(f"h{number:02}", "desk@x.example") for number in range(13)]
    space.source("CREATE TABLE people (external_id, email)")
    space.source(f"INSERT INTO people {values('external_id email', *people, ('ada', 'ada@x.example'))}")
    space.load("users", "SELECT * FROM people")
    others = [name for name, _ in people[1:]]
    warning = f"12 other profiles have this person's email and stay: {', '.join(others[:10])} and 2 more."

    assert warning in hull("erase", "h00", status=2).stderr  # the question
    erased = hull("erase", "h00", "--yes", "--json")
    assert warning in erased.stderr
    assert json.loads(erased.stdout)["others_with_email"] == others
    assert not files_holding("other profiles have", space.workspace.folder)
    assert "other profile" not in hull("erase", "ada", "--yes").stderr
