"""Tells a missing row that means no demand from one that means no knowledge.

Most exports list only what sold, so a missing row is a zero. Two things show otherwise: a busy
location that falls wholly silent, and a feed that writes its zeros out.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forestock.core.arrays import Flags, Floats, Ints
from forestock.core.frequency import Frequency
from forestock.data.grid import Grid, Mark

LAPSED_DAYS = 90
"""After so long without a report, a series or a location has ended."""

_TELLING_ROWS = 10
"""A silence is an outage if even quiet periods would have brought this many rows."""
_ZEROS_PER_DROPOUT = 4


def first_periods(written: Flags, listed: Flags, launch: Floats, location: Ints) -> Floats:
    """When each series begins: at its first row, or at its launch if the location was open.

    A series that the sales never list is in stock or new. It has had no demand since it began.
    """
    first_row = np.where(written[0], 0, np.nan)
    late = np.flatnonzero(~written[0] & written.any(axis=0))
    first_row[late] = written.take(late, axis=1).argmax(axis=0)
    opened = pd.Series(first_row).groupby(location).transform("min").fillna(0).to_numpy()
    launched = np.maximum(np.where(listed, launch, np.nan_to_num(launch)), opened)
    return np.nan_to_num(np.fmin(first_row, launched), nan=len(written))


def unreported(grid: Grid, marks: NDArray[np.uint8], start: Floats, location: Ints) -> Flags:
    """The cells of which the feed says too little. A series could have rows from its `start`."""
    time, missing = grid.time, marks <= np.uint8(Mark.BLANK)
    for period, row in enumerate(missing[: int(start.max())]):
        row &= start <= period
    if time.rows == time.calendar and not missing.any():
        return missing
    rows = grid.rows_by(location)
    periods = time.calendar.periods_of(time.rows.first_days(np.arange(rows.shape[1])))
    lost, explicit = np.zeros((2, time.periods, len(rows)), dtype=bool)
    for place, columns in pd.RangeIndex(grid.width).groupby(location).items():
        missed = _missed_rows(rows[place], time.rows.frequency)
        lost[:, place], unusual = (
            np.bincount(periods, weights=steps)[: time.periods] > grid.tolerated
            for steps in (_outages(rows[place], missed), missed > 0)
        )
        own = marks.take(columns, axis=1)
        written, zeros = own > np.uint8(Mark.BLANK), own == np.uint8(Mark.ZERO)
        explicit[:, place] = _writes_zeros(written, zeros, unusual)
    for period, row in enumerate(missing):
        if row.any():
            row &= explicit[period].take(location) | (marks[period] == np.uint8(Mark.BLANK))
        if lost[period].any():
            row |= lost[period].take(location)
    return missing


def lapsed(unknown: Flags, written: Flags, frequency: Frequency) -> Flags:
    """The series that went unreported long ago, and still are."""
    recent, week = (int(np.ceil(days / frequency.days)) for days in (LAPSED_DAYS, 7))
    still = unknown[-week:].any(axis=0) & ~written[-recent:].any(axis=0) & written.any(axis=0)
    return still & (unknown[-recent:].mean(axis=0) > 0.5)


def _missed_rows(rows: Ints, frequency: Frequency) -> Floats:
    """For one location, how many rows a quiet period would have brought where it has none.

    Quiet is the lower quartile, by weekday, so a weekday that is always closed misses nothing
    and its zeros teach the forecast to expect none.
    """
    run = np.cumsum(rows > 0)
    long = (np.bincount(run)[run] - 1) * frequency.days > LAPSED_DAYS
    usual = (rows > 0) | ((run > 0) & (run < run[-1]) & ~long)
    cycle = 7 if frequency is Frequency.DAILY else 1
    quiet = np.zeros(len(rows))
    for phase in range(cycle):
        counts = np.sort(rows[phase::cycle][usual[phase::cycle]])
        quiet[phase::cycle] = counts[len(counts) // 4] if len(counts) else 0
    return np.where((rows == 0) & (run > 0), quiet, 0)


def _outages(rows: Ints, missed: Floats) -> Flags:
    """The periods in which a location was closed, or its feed was missing."""
    run = np.cumsum(rows > 0)
    return (missed > 0) & (np.bincount(run, weights=missed)[run] >= _TELLING_ROWS)


def _writes_zeros(written: Flags, zeros: Flags, unusual: Flags) -> Flags:
    """For one location's grid, the periods in which a series with no sale would have had a row.

    A feed writes zeros if they far outnumber the series that drop out from one period to the
    next. It is judged period by period too, because a loaded history may have zeros where the
    daily files that follow it have none.
    """
    heard = written.any(axis=1)
    zero_rows, dropouts = zeros.sum(axis=1), np.zeros(len(written), dtype=np.int64)
    steps = np.flatnonzero(heard)
    dropouts[steps[1:]] = (written[steps[:-1]] > written[steps[1:]]).sum(axis=1)
    if zero_rows.sum() <= _ZEROS_PER_DROPOUT * dropouts.sum():
        return np.zeros(len(written), dtype=bool)
    so_far = np.arange(len(written)) <= np.flatnonzero(zero_rows)[-1]
    return np.where(heard, so_far & (dropouts <= np.maximum(zero_rows, 1)), unusual)
