"""Moments that name their offset from UTC, as the clock on the wall showed them.

Hours and weekdays matter by the local clock, and new rows are often typed with no offset at all.
So a column has a *home*, its zone or else its first offset, and moments from elsewhere move there.
"""

from dataclasses import dataclass, field

import polars as pl

from thalweg.tables.series import blanked

_OFFSET = (
    r"(?i)[ t:][0-9]{1,2}[:.][0-9][0-9][0-9:.,]*(?:\s?[ap]\.? ?m\.?)? ?"
    r"(?:(?:gmt|utc)?([-+])([0-9][0-9]?):?([0-9][0-9])?|(z|utc|gmt)\b)"
)
_COMPACT = r"(?i)^[0-9]{8}t[0-9]{6}z$"
LONGEST_BARE = len("2024-03-04")
SUMMER = 60  # minutes by which a place moves its clocks
GREENWICH = "Europe/London"  # whose winter time looks like UTC


@dataclass
class Offsets:
    """Evidence of a column's home. It adds up over pieces."""

    zone: str | None = None
    seen: dict[int, None] = field(default_factory=dict)  # in order of first appearance
    like_greenwich: bool = True

    def add(self, utc: pl.Series, offsets: pl.Series) -> None:
        if not offsets.count():
            return
        offsets = blanked(offsets, utc.is_null())
        self.seen |= dict.fromkeys(offsets.drop_nulls().unique(maintain_order=True))
        self.like_greenwich &= self.seen.keys() <= {0, SUMMER}
        if self.like_greenwich:
            self.like_greenwich = (offsets == offsets_in(utc.dt.convert_time_zone(GREENWICH))).all()

    @property
    def home(self) -> int | str | None:
        if self.like_greenwich and len(self.seen) == 2:
            return GREENWICH
        return self.zone or next(iter(self.seen), None)


def offsets_in(cells: pl.Series) -> pl.Series:
    """Each cell's minutes east of UTC, or null where it names none."""
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        return (cells.dt.base_utc_offset() + cells.dt.dst_offset()).dt.total_minutes()
    none = pl.Series([None], dtype=pl.Int64).new_from_index(0, len(cells))
    if cells.dtype != pl.String or not (cells.str.len_bytes() > LONGEST_BARE).any():
        return none
    if not cells.str.contains(f"{_OFFSET}|{_COMPACT}").any():
        return none
    parts = cells.str.replace(_COMPACT, " 00:00z").str.extract_groups(_OFFSET).struct.unnest()
    sign, hours, minutes, utc = parts.get_columns()
    size = 60 * hours.cast(pl.Int64).fill_null(0) + minutes.cast(pl.Int64).fill_null(0)
    return blanked((-size).zip_with(sign.eq_missing("-"), size), sign.is_null() & utc.is_null())


def at_home(utc: pl.Series, offsets: pl.Series, home: int | str | None) -> pl.Series:
    """The local times of moments in UTC. With no `home`, each stays as it was typed.

    So does one in the home's summer or winter time. But UTC is no place, and has neither.
    """
    if not offsets.count():
        return utc
    if isinstance(home, str):
        local = utc.dt.convert_time_zone(home).dt.replace_time_zone(None)
        return local.zip_with(offsets.is_not_null(), utc)
    if home is not None:
        away = ((offsets - home).abs() > SUMMER * (home != 0)) | (offsets == 0)
        offsets = offsets.set(away.fill_null(False), home)
    return utc + (offsets.fill_null(0) * 60_000_000).cast(pl.Duration("us"))
