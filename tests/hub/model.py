"""The import rules for users, written plainly, one row and one profile at a time."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Person:
    age: tuple  # lower is older
    external_id: str | None = None
    email: str | None = None
    anonymous_ids: set = field(default_factory=set)
    values: dict = field(default_factory=dict)  # name: (value, who set it)
    is_new: bool = True

    def state(self):
        return self.external_id, self.email, sorted(self.anonymous_ids), {k: v for k, (v, _) in self.values.items()}


class Model:
    def __init__(self):
        self.people = []
        self.imports = 0

    def states(self):
        return [person.state() for person in sorted(self.people, key=lambda person: person.age)]

    def load(self, rows, connector, overwrite):
        self.imports += 1
        before = {person: person.state() for person in self.people}
        self._about, self._merges = {}, []
        numbered = list(enumerate(rows))

        for number, row in numbered:
            if row.get("external_id"):
                person = self._find(number, row, lambda p, row=row: p.external_id == row["external_id"])
                person.external_id = row["external_id"]
                if row.get("email") and (overwrite or not person.email):
                    person.email = row["email"]
        for weak in self._oldest_first(lambda p: p.email and not p.external_id):
            self._absorb(weak, lambda p, weak=weak: p.external_id and p.email == weak.email)
        for number, row in numbered:
            if not row.get("external_id") and row.get("email"):
                self._find(number, row, lambda p, row=row: p.email == row["email"]).email = row["email"]
        ages = {person: person.age for person in self.people}
        owners = {
            key: min(holders, key=ages.get)
            for key in {row.get("anonymous_id") for row in rows}
            if (holders := [p for p in self.people if (p.external_id or p.email) and key in p.anonymous_ids])
        }
        for weak in self._oldest_first(lambda p: not p.external_id and not p.email):
            self._absorb(weak, lambda p, weak=weak: any(owners.get(key) is p for key in weak.anonymous_ids))
        for number, row in numbered:
            if number not in self._about and (key := row.get("anonymous_id")):
                self._find(
                    number, row, lambda p, key=key: owners[key] is p if key in owners else key in p.anonymous_ids
                )

        for person in set(self._about.values()):
            self._apply(
                person, [row for number, row in numbered if self._about.get(number) is person], connector, overwrite
            )
        touched = set(self._about.values())
        created = sum(person.is_new for person in touched)
        unchanged = sum(before.get(person) == person.state() and person not in self._merges for person in touched)
        for person in self.people:
            person.is_new = False
        return {
            "created": created,
            "updated": len(touched) - created - unchanged,
            "unchanged": unchanged,
            "merged": len(self._merges),
            "rejected": len(rows) - len(self._about),
        }

    def _oldest_first(self, matches):
        return sorted(filter(matches, self.people), key=lambda person: person.age)

    def _find(self, number, row, matches):
        if not self._oldest_first(matches):
            self.people.append(person := Person((self.imports, number)))
        else:
            person = self._oldest_first(matches)[0]
        person.anonymous_ids |= {row.get("anonymous_id")} - {None}
        self._about[number] = person
        return person

    def _absorb(self, weak, is_stronger):
        for strong in self._oldest_first(is_stronger)[:1]:
            if strong.is_new:
                strong.age, strong.is_new = weak.age, False
            else:
                self._merges.append(strong)
            strong.anonymous_ids |= weak.anonymous_ids
            strong.values = weak.values | strong.values
            self.people.remove(weak)

    @staticmethod
    def _apply(person, rows, connector, overwrite):
        for name in rows[0].keys() - {"external_id", "email", "anonymous_id"}:
            given = [row[name] for row in rows]
            new = given[-1] if overwrite else next((value for value in given if value is not None), None)
            old, writer = person.values.get(name, (None, None))
            if new is None and overwrite and writer == connector:
                del person.values[name]
            elif new is not None and new != old and (overwrite or old is None):
                person.values[name] = (new, connector)
