"""What a column's name suggests that it holds."""

import re

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "rowid", "rownames", "unnamed"}
_DOCUMENTS = {"ref", "reference", "ticket", "invoice", "receipt", "transaction", "booking", "claim"}
_PEOPLE = {
    *("subject", "patient", "participant", "respondent", "person", "student", "employee"),
    *("customer", "client", "user", "member", "player", "donor", "child", "animal"),
    *("subj", "mrn", "ptid"),
}
_THINGS = {"account", "store", "shop"}
_KINDS = {
    *("code", "number", "type", "category", "sku", "product", "item", "supplier", "vendor"),
    *("branch", "site", "location", "region", "district", "zone", "route", "warehouse"),
    *("department", "dept", "centre", "center", "team", "school", "hospital", "machine"),
    *("article", "plu", "nominal", "konto"),
}
_COUNTER_WORDS = {
    *("no", "nr", "num", "number", "row", "serial", "sno"),
    *("record", "case", "sample", "specimen", "obs", "observation", "instant", "order"),
    *("rownum", "seq", "line", "entry", "sl", "sr"),
}
_TIME_WORDS = {
    *("t", "time", "date", "timestamp", "period", "step", "age", "elapsed"),
    *("second", "minute", "hour", "day", "week", "month", "quarter", "year"),
    *("seconds", "minutes", "hours", "days", "weeks", "months", "quarters", "years"),
}
_CLASS_WORDS = {
    *("class", "label", "category", "type", "kind", "status", "code"),
    *("digit", "species", "cluster", "group", "segment", "diagnosis"),
}
_ENDS_IN_ID = r"(?:acid|paid|^aid|^bid|fluid|liquid|solid|lipid|^grid|humid|valid|roid)$"
_LAST_CLASS_WORDS = {"id", "department", "dept"}  # not as in "department budget"
_COUNTED = re.compile(r"([^isu]s|people|children|number|count) (in|of|per) \w+$")  # lines of code
_QUANTITY_WORDS = {
    *("count", "num", "number", "qty", "quantity", "amount", "total", "units", "visits"),
    *("grade", "rating", "score", "stars", "points", "quality", "satisfaction"),
    *("age", "years", "days", "hours", "rooms", "bedrooms", "children", "size", "length"),
}


def words_of(name: str) -> list[str]:
    """The words of a column's name: PassengerId has "passenger" and "id"."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_an_entity(name: str) -> bool:
    """Whether a name is like patient_id."""
    words = words_of(name)
    return bool(words) and (words[-1] in _ID_WORDS or words[0] == "id")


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
        return not (nouns | _DOCUMENTS | {"order"}).isdisjoint(rest[-1:])
    return (last in ("id", "code") and not is_a_measure(words)) or (last in nouns and not rest)


def names_a_document(name: str) -> bool:
    """Whether it is like "invoice", "receipt no" or "order id"."""
    words = set(words_of(name))
    return bool(words & _DOCUMENTS or ("order" in words and len(words) > 1)) and (
        words <= _DOCUMENTS or names_an_arbitrary_code(name)
    )


def names_a_counter(name: str) -> bool:
    """Whether it is like "row", "S.No", "entry #" or "custid", but not "acid" or "paid"."""
    last = (words := words_of(name))[-1]
    is_id = last.endswith("id") and not re.search(_ENDS_IN_ID, last)
    ends_as_one = is_id or last in ("no", "nr", "number") or name.endswith("#")
    return ends_as_one or set(words) <= _ID_WORDS | _COUNTER_WORDS


def names_a_time(name: str) -> bool:
    return not _TIME_WORDS.isdisjoint(words_of(name))


def names_a_count(name: str) -> bool:
    """Whether it is like "lines of code"."""
    return _COUNTED.search(" ".join(words_of(name))) is not None


def names_a_class(name: str) -> bool:
    """Whether it surely does, as "reason code" and "department" do."""
    words = words_of(name) or [""]
    return words[-1] in _CLASS_WORDS | _LAST_CLASS_WORDS and not is_a_measure(words)


def suggests_classes(name: str) -> bool | None:
    """A "score group" does, a "group score" suggests a quantity, and None is neither."""
    telling = [word for word in words_of(name) if word in _CLASS_WORDS | _QUANTITY_WORDS]
    return telling[-1] in _CLASS_WORDS if telling else None


def names_a_period(name: str) -> bool:
    """Whether it is like "month" or "fiscal year"."""
    words = [word for word in words_of(name) if word not in ("fiscal", "financial", "accounting")]
    return bool(words) and {"year", "quarter", "month", "week", "period"}.issuperset(words)


def is_a_measure(words: list[str]) -> bool:
    """Such as "age of patient", or "distance to centre"."""
    return words[-1] == "index" or not {"of", "to", "from", "per", "in", "by"}.isdisjoint(words)
