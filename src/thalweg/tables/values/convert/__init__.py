"""Turning each piece of a column into values, and telling what was odd about it."""

from thalweg.tables.column import Column
from thalweg.tables.values.convert.base import Converter
from thalweg.tables.values.convert.dates import DateConverter
from thalweg.tables.values.convert.labels import LabelConverter
from thalweg.tables.values.convert.numbers import NumberConverter
from thalweg.tables.values.decide import Reading
from thalweg.tables.values.survey import Survey

__all__ = ["Converter", "converter_for"]


def converter_for(name: str, reading: Reading, known: Column | None, survey: Survey) -> Converter:
    if reading.kind == "label":
        return LabelConverter(name, reading, known, survey.vocabulary)
    return (NumberConverter if reading.kind == "number" else DateConverter)(name, reading, known)
