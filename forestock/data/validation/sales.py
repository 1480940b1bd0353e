"""Checks of a batch of sales against the year before it: volume, locations and dates.

Bounds come from the business's own quietest and busiest periods, so lumpy demand widens them,
and a history too thin to judge by switches them off.
"""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from forestock.core.arrays import Flags, Floats, Ints
from forestock.core.settings.validation import ValidationSettings
from forestock.data.tables import DEFAULT_LOCATION
from forestock.data.validation.check import Check, single
from forestock.data.validation.rhythm import RECENT_WEEKS, Rhythm
from forestock.data.validation.volumes import QUIET_QUANTILE, TELLING_LINES, Volumes, ratio

FEWEST_PERIODS = 7
WARNING_FACTOR = 1.5
LONGEST_GAP_DAYS = 366


def sales_checks(
    totals: pd.DataFrame, past: Rhythm, today: date, settings: ValidationSettings
) -> Iterator[Check]:
    """`totals` are the batch's, by date and location."""
    periods = np.unique(past.calendar.periods_of(totals["date"]))
    periods = periods[periods >= past.year[0]]
    # New periods decide, so that days sent again cannot outvote them. Today's is unfinished.
    finished = periods < past.calendar.periods_of(today)
    new = periods > past.year[-1]
    deciding = next((some for some in (new & finished, finished) if some.any()), ~finished)
    yield from _dates(periods[new], past)
    yield _sent_again(totals, past, settings.volume_factor)
    yield from _locations(totals, past, periods[new & deciding], settings)
    if len(past.year) >= FEWEST_PERIODS and len(periods):
        yield from _volume(Volumes(totals, past, periods), deciding, settings.volume_factor)


def _dates(new: Ints, past: Rhythm) -> Iterator[Check]:
    if not len(new):
        return
    frequency, last = past.calendar.frequency, past.year[-1]
    yield Check(
        "days since the history",
        _labelled(np.diff(new, prepend=last) * frequency.days, new, past),
        "It jumps more than a year ahead of the sales so far, to {examples}.",
        maximum=LONGEST_GAP_DAYS,
    )
    span = np.arange(last + 1, min(new[-1], last + frequency.year) + 1)
    if past.usual_gap_days() <= np.ceil(frequency.days):
        span = span[past.trading(span)]
        yield Check(
            "period has rows",
            _labelled(np.isin(span, new), span, past),
            f"No batch has rows for {{count}} new {frequency.unit}s: {{examples}}.",
            minimum=1,
            refuses=False,
        )


def _sent_again(totals: pd.DataFrame, past: Rhythm, factor: float) -> Check:
    """A line that was posted late, or an export that starts in mid-day, would erase its day.

    In the midst of dates that are sent whole, and where days are as small, an order was cancelled.
    """
    both = past.totals.merge(totals, "left", on=["date", "location"], suffixes=("", "_new"))
    before, after, place = both["lines"], both["lines_new"], both["location"]
    follows_whole = (after >= before).groupby(place).shift(fill_value=False)
    quiet = before.groupby(place).transform("quantile", QUIET_QUANTILE)
    cancelled = follows_whole & (both["date"] < totals["date"].max()) & (after * factor >= quiet)
    both = both[(before >= TELLING_LINES) & after.notna() & ~cancelled]
    labels = both["date"].astype(str) + " at " + both["location"]
    return Check(
        "lines against those they replace",
        (both["lines_new"] / both["lines"]).set_axis(labels),
        "It would replace all the sales of a date and location with a few lines: {examples}. "
        "Send each date whole, or not at all.",
        minimum=1 / factor,
    )


def _locations(
    totals: pd.DataFrame, past: Rhythm, new: Ints, settings: ValidationSettings
) -> Iterator[Check]:
    named = pd.Index(totals["location"].unique())
    known = pd.Series(named.isin(past.locations), named)
    if DEFAULT_LOCATION in named and not known[DEFAULT_LOCATION]:
        problem = "It names no location, but the sales so far do. Name the location column."
        yield Check("locations named", single(0), problem, minimum=1)
    problem = "{count} locations are new: {examples}."
    yield Check("location known", known, problem, minimum=1, refuses=False)

    due = _regulars(past, new) & ~past.excused(new)
    heard = past.grid(totals, "rows", new) > 0
    share = pd.Series(ratio((heard & due).sum(axis=0), due.sum(axis=0)), past.locations).dropna()
    # Where each location sends its own file, no batch is expected to cover them all.
    previous = past.totals.loc[past.totals["batch"] == past.totals["batch"].max(), "location"]
    if share.index.isin(previous).sum() > len(share) / 2:
        yield Check(
            "location reports",
            share > 0,
            "{count} locations that usually report have no rows: {examples}.",
            minimum=1,
            tolerance=settings.max_missing_locations,
        )
        yield Check(
            "share of periods reported",
            share,
            "Rows are missing for {count} locations that usually report: {examples}.",
            minimum=1,
            refuses=False,
        )


def _regulars(past: Rhythm, periods: Ints) -> Flags:
    """By period and location, whether it has lately reported on every such day."""
    recent = past.year[-RECENT_WEEKS * past.cycle :]
    rows = past.grid(past.totals, "rows", recent)
    rows[past.excused(recent) & (rows < TELLING_LINES)] = np.inf
    needed = np.where(rows.all(axis=0) & (len(recent) >= 28), 1, TELLING_LINES)
    by_weekday = np.zeros((past.cycle, len(past.locations)), dtype=bool)
    for phase in range(past.cycle):
        alike = rows[recent % past.cycle == phase]
        by_weekday[phase] = (alike >= needed).all(axis=0) & (np.isfinite(alike).sum(axis=0) >= 2)
    return by_weekday[periods % past.cycle]


def _volume(volumes: Volumes, deciding: Flags, factor: float) -> Iterator[Check]:
    def by_period(ratios: Floats, chosen: Flags | slice = slice(None)) -> pd.Series:
        return _labelled(ratios, volumes.periods, volumes.past)[chosen].dropna()

    unit = volumes.past.calendar.frequency.unit
    where = f"in {{count}} {unit}s: {{examples}}."
    low = {name: volumes.against_quiet(name) for name in ("lines", "units")}
    for name, ratios in low.items():
        yield Check(
            f"{name} against a quiet {unit}",
            by_period(ratios, deciding),
            f"Its {name} sold are under 1/{factor:g} of a quiet {unit}'s, {where}",
            minimum=1 / factor,
            tolerance=0.5,
        )
    yield Check(
        f"units against the best {unit}",
        by_period(volumes.against_best(without_largest=True), deciding),
        f"Its units sold are over {factor:g} times the best {unit}'s of the year, {where}",
        maximum=factor,
        tolerance=0.5,
    )
    yield Check(
        "volume not low",
        by_period(np.fmax(*low.values())),
        f"Sales are unusually low {where}",
        minimum=1 / WARNING_FACTOR,
        refuses=False,
    )
    yield Check(
        "volume not high",
        by_period(volumes.against_best(without_largest=False)),
        f"Sales are unusually high {where}",
        maximum=WARNING_FACTOR,
        refuses=False,
    )


def _labelled(values: Floats | Flags, periods: Ints, past: Rhythm) -> pd.Series:
    return pd.Series(values, past.calendar.first_days(periods).astype(str))
