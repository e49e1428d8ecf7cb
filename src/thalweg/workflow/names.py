"""What a column's name suggests that it holds."""

import re

ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "rowid", "rownames", "unnamed"}
DOCUMENTS = {"ref", "reference", "ticket", "invoice", "receipt", "transaction", "booking", "claim"}
_PEOPLE = {
    *("subject", "patient", "participant", "respondent", "person", "student", "employee"),
    *("customer", "client", "user", "member", "player", "donor", "child", "animal"),
}
_THINGS = {"account", "store", "shop"}
_KINDS = {
    *("code", "number", "type", "category", "sku", "product", "item", "supplier", "vendor"),
    *("branch", "site", "location", "region", "district", "zone", "route", "warehouse"),
    *("department", "dept", "centre", "center", "team", "school", "hospital", "machine"),
}


def words_of(name: str) -> list[str]:
    """The words of a column's name: PassengerId has "passenger" and "id"."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_an_entity(name: str) -> bool:
    """Whether a name is like patient_id."""
    words = words_of(name)
    return bool(words) and (words[-1] in ID_WORDS or words[0] == "id")


def names_a_subject(name: str) -> bool:
    """Whether it is that, or like "patient" or "order no". A heat index and NO are quantities."""
    words = words_of(name)
    if not words or is_a_measure(words):
        return False
    numbered = len(words) > 1 and words[-1] in ("no", "nr")
    return numbered or names_an_entity(name) or words[-1] in _PEOPLE | _THINGS


def names_a_person(name: str) -> bool:
    """Whether a column of subjects seems to be one of people, or of animals."""
    words = set(words_of(name))
    return bool(words & _PEOPLE) or words <= {"id", "name"}


def names_a_code(name: str) -> bool:
    """Whether it is a subject's, or like "region" or "cost centre"."""
    words = words_of(name)
    return names_a_subject(name) or bool(_KINDS & {*words[-1:]} and not is_a_measure(words))


def names_an_arbitrary_code(name: str) -> bool:
    """Whether it surely is one, such as "store", "item code" or "order no", but not "votes no"."""
    *rest, last = words = words_of(name) or [""]
    nouns = _PEOPLE | _THINGS
    if last in ("no", "nr", "number"):
        return not (nouns | DOCUMENTS | {"order"}).isdisjoint(rest[-1:])
    return (last in ("id", "code") and not is_a_measure(words)) or (last in nouns and not rest)


def names_a_period(name: str) -> bool:
    """Whether it is like "month" or "fiscal year"."""
    words = [word for word in words_of(name) if word not in ("fiscal", "financial", "accounting")]
    return bool(words) and {"year", "quarter", "month", "week", "period"}.issuperset(words)


def is_a_measure(words: list[str]) -> bool:
    """Such as "age of patient", or "distance to centre"."""
    return words[-1] == "index" or not {"of", "to", "from", "per", "in", "by"}.isdisjoint(words)
