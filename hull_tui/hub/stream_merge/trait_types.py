"""Making room for items' values. A value that only text could hold beside the others is left out."""

import re
from collections import defaultdict

from hull_tui.hub.sql.casts import NUMBERS, TIMES, TypedColumn, cast, does_not_fit, widening_order
from hull_tui.hub.sql.literals import unnested
from hull_tui.hub.sql.times import NOT_A_TIME
from hull_tui.hub.sql.values import MOST_DIGITS, TEXT, ValueType
from hull_tui.hub.store.attributes import Log, add_or_widen, computed_names
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.common_type import narrowest_type
from hull_tui.hub.store.schema import Attributes, Entity, attributes_of
from hull_tui.hub.store.session import Session
from hull_tui.hub.stream_merge import numbers
from hull_tui.hub.stream_merge.clean_items import instants
from hull_tui.hub.stream_merge.items import Item, Reject, Sums, Trait
from hull_tui.spool import Kind

MOST_ATTRIBUTES = 1000  # items add none to an entity that has as many


_DATE = re.compile(r"\d{4}-\d\d-\d\d")

TypedTraits = dict[Trait, Trait | str]  # each as its attribute takes it, or why it cannot


def type_traits(commit: Commit, entity: Entity, items: list[Item], sums: Sums, reject: Reject, log: Log) -> Attributes:
    """Add or widen attributes for the traits and the known `sums` of incs, and drop the traits that none can hold."""
    session = commit.session
    attributes = attributes_of(session, entity)
    computed = computed_names(session, entity, attributes)
    arriving: dict[str, list[Trait]] = defaultdict(list)
    typed: TypedTraits = {}
    giving = [item for item in items if item.traits and item.subject == entity.name]
    for trait in dict.fromkeys([trait for item in giving for trait in item.traits]):
        if trait.name in computed:
            typed[trait] = f"it is computed by {computed[trait.name]}"
        elif trait.text is not None:
            arriving[trait.name].append(trait)
    changes: dict[str, TypedColumn] = {}
    room = MOST_ATTRIBUTES - len(attributes)
    for name, traits in arriving.items():
        attribute = attributes.get(name)
        if not attribute and room <= 0:
            typed |= dict.fromkeys(traits, f"{entity.name} have {MOST_ATTRIBUTES:,} attributes already")
            continue
        stored = entity.values_of(attribute) if attribute else None
        totals = [total for *of, total in sums if of == [entity.name, name]]
        traits += [Trait(name, "inc", numbers.kind_of(each), each) for each in totals]
        if values := _choose_type(session, stored, traits, typed):
            changes[name] = values
            room -= not attribute
    if changes:
        attributes = add_or_widen(commit, entity, changes, False, log)

    def with_types(item: Item) -> list[Trait]:
        kept = []
        for trait in item.traits:
            if isinstance(result := typed.get(trait, trait), str):
                reject(item, f"the value of {trait.name}: {result}")
            elif trait.name in attributes:
                kept.append(result)
        return kept

    for item in giving:
        item.traits = with_types(item)
    return attributes


def _choose_type(
    session: Session, stored: TypedColumn | None, traits: list[Trait], typed: TypedTraits
) -> TypedColumn | None:
    """Record each trait's typed form or refusal. Returns the typed values if the attribute has to change for them."""
    if stored and all(_plainly_fits(stored.type, trait) for trait in traits):
        return None
    if stored and not session.any(stored.not_null):
        stored = None  # it takes the type of its first value
    read = _with_times(session, traits, stored.type.kind if stored else None, typed)
    if not read:
        return None
    kind = stored.type.kind if stored else next(iter(read.values())).kind
    spelled = {trait: _spelled(each, kind) for trait, each in read.items()}
    if kind not in NUMBERS:
        for trait in [trait for trait in spelled if trait.operation == "inc"]:
            typed[trait] = f"inc and dec need a number, and the attribute is {kind}"
            del spelled[trait]
    texts = set(spelled.values())
    if kind is Kind.TEXT or (kind not in NUMBERS and all(each.kind is kind for each in read.values())):
        found = ValueType(kind)
    else:
        found, texts = _widest_choice(session, kind, texts, stored)
    for trait, text in spelled.items():
        refusal = (
            f"it would turn the attribute from {kind} into text" if stored or texts else "no type holds it exactly"
        )
        typed[trait] = Trait(trait.name, trait.operation, found.kind, text) if text in texts else refusal
    if not texts or (stored and stored.type == found):
        return None
    return TypedColumn(f"(SELECT {cast('v', TEXT, found)} AS value FROM {_table(texts)})", "value", found)


def _plainly_fits(target: ValueType, trait: Trait) -> bool:
    """Whether the type surely holds the trait. This is the usual case, and needs no query."""
    if trait.kind in (Kind.INTEGER, Kind.DECIMAL):
        return target.kind in NUMBERS and numbers.holds(target, trait.text or "")
    return trait.kind is target.kind


def _with_times(session: Session, traits: list[Trait], kind: Kind | None, typed: TypedTraits) -> dict[Trait, Trait]:
    """Read traits whose name ends in _at or _date as times, unless the attribute already holds something else."""
    read = {trait: trait for trait in traits}
    if not traits[0].name.endswith(("_at", "_date")) or kind not in (None, *TIMES):
        return read
    timed = [trait for trait in traits if trait.kind not in (Kind.BOOLEAN, Kind.JSON) and trait.operation != "inc"]
    moments = instants(session, (trait.text for trait in timed))
    for trait in timed:
        if moment := moments[trait.text]:
            is_day = _DATE.fullmatch(trait.text or "") and kind is not Kind.TIMESTAMP
            read[trait] = Trait(trait.name, trait.operation, Kind.DATE if is_day else Kind.TIMESTAMP, moment)
        else:
            typed[trait] = f"it {NOT_A_TIME}"
            del read[trait]
    return read


def _spelled(trait: Trait, kind: Kind) -> str:
    """Spell a trait so that every type which the attribute may widen to reads its value."""
    text = trait.text or ""
    if kind is Kind.BOOLEAN or (kind in NUMBERS and trait.kind is Kind.BOOLEAN):
        return numbers.from_truth(text)
    return text.removesuffix(" 00:00:00+00") if kind in TIMES else text


def _widest_choice(
    session: Session, kind: Kind, texts: set[str], stored: TypedColumn | None
) -> tuple[ValueType, set[str]]:
    """Find the type that holds most of the texts beside the stored values. Returns it, and those texts."""
    kinds = widening_order(kind)
    tests = {each: f"NOT ({does_not_fit(TypedColumn('', 'v', TEXT), each)})" for each in kinds}
    if Kind.DECIMAL in tests:
        tests[Kind.DECIMAL] += f" AND strlen(translate(v, '-.', '')) <= {MOST_DIGITS}"
    rows = session.run(f"SELECT v, {', '.join(tests.values())} FROM {_table(texts)}")
    choices = [{row[0] for row in rows if row[number]} for number in range(1, len(kinds) + 1)]
    for choice in [set().union(*choices), *sorted(choices, key=len, reverse=True)]:
        if choice:
            found = narrowest_type(session, kind, TypedColumn(_table(choice), "v", TEXT), *([stored] if stored else []))
            if found.kind is not Kind.TEXT:
                return found, choice
    return TEXT, set()


def _table(texts: set[str]) -> str:
    return f"(SELECT {unnested(texts)} AS v)"
