"""What the dates of the sales say about time: the length of a row, and which periods are whole."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from forestock.core.arrays import Dates, Ints
from forestock.core.calendar import Calendar
from forestock.core.errors import InputError
from forestock.core.frequency import Frequency
from forestock.core.settings.business import BusinessSettings, Weekday
from forestock.data.series import blocks

_ENOUGH_DATES = 5
"""With fewer, a regular spacing may be chance."""
_OPENING_DATES = 12
"""A history that opens with this many weeks or months stays so, though daily rows may follow."""


def day_numbers(dates: Dates) -> Ints:
    """Days since 1970."""
    return dates.astype("datetime64[ns]", copy=False).view(np.int64) // (86_400 * 10**9)


def weekdays(days: Dates) -> Ints:
    """0 for Monday."""
    return (days.astype(np.int64) + 3) % 7


def day_counts(dates: pd.Series) -> tuple[Dates, Ints]:
    """The distinct dates, in order, and the number of rows on each."""
    values = dates.to_numpy("datetime64[ns]")
    if not len(values):
        return np.empty(0, dtype="datetime64[D]"), np.empty(0, dtype=np.int64)
    # As numbers, the extremes are found several times sooner. A missing date is the least.
    span = np.array([values.view(np.int64).min(), values.view(np.int64).max()], values.dtype)
    if np.isnat(span[0]):
        return day_counts(dates.dropna())
    first, last = day_numbers(span)
    counts = np.zeros(last - first + 1, dtype=np.int64)
    for block in blocks(len(values)):
        counts += np.bincount(day_numbers(values[block]) - first, minlength=len(counts))
    present = np.flatnonzero(counts)
    return (present + first).astype("datetime64[D]"), counts[present]


def frequency_of(days: Dates) -> Frequency:
    """Whether rows with these distinct, ordered dates stand for days, weeks or months."""
    if len(days) < 2:
        return Frequency.DAILY
    if (
        len(days) > _OPENING_DATES
        and (opening := frequency_of(days[:_OPENING_DATES])) is not Frequency.DAILY
    ):
        return opening
    gaps, months = np.diff(days).astype(np.int64), days.astype("datetime64[M]")
    into_month, to_next = days - months, (months + 1) - days
    if not np.ptp(into_month) or not np.ptp(to_next):
        return Frequency.MONTHLY
    once_a_month = (np.diff(months).astype(np.int64) == 1).all() and gaps.min() >= 26
    if once_a_month and len(days) >= _ENOUGH_DATES:
        return Frequency.MONTHLY
    # A few weeks may be dated otherwise, for a holiday or the turn of the year.
    weekly = np.bincount(weekdays(days)).max() >= 0.8 * len(days)
    return Frequency.WEEKLY if weekly else Frequency.DAILY


@dataclass(frozen=True)
class Timeline:
    """The dates of the sales, laid out in the periods to forecast in."""

    days: Dates
    """The distinct dates."""
    rows: Calendar
    """The periods that rows stand for."""
    calendar: Calendar
    periods: int
    """The number of finished periods."""
    starts_late: bool
    """Whether the sales begin part of the way into the first period."""

    @property
    def last_day(self) -> date:
        """The last day that the sales cover."""
        last: date = self.days[-1].item()
        if self.rows != self.calendar:
            return last
        return max(last, self.calendar.first_day(self.periods) - timedelta(days=1))


def timeline(dates: pd.Series, business: BusinessSettings) -> Timeline:
    days, _ = day_counts(dates)
    if not len(days):
        raise InputError("There are no sales to learn from. Check that the export has rows.")
    written = _written_frequency(days, business.frequency)
    frequency = business.frequency or written
    weekday = list(Weekday).index(business.week_start)
    if written is Frequency.WEEKLY:
        weekday = int(np.bincount(weekdays(days)).argmax())
    rows, calendar = (_calendar(each, days[0].item(), weekday) for each in (written, frequency))
    periods = int(calendar.periods_of(days[-1])) + 1
    if written is frequency and not _ends_in_days(days):
        return Timeline(days, rows, calendar, periods, starts_late=False)
    if written is frequency:
        finished = calendar.periods_of(days[-1] + 1) == periods
        return Timeline(days, rows, calendar, periods - (not finished), starts_late=False)
    # A week that ends on Friday is whole for a business that never sells at weekends.
    trading = np.unique(weekdays(days)) if np.ptp(days) >= 14 else np.arange(7)
    start, end = calendar.first_days([0, periods])
    late, early = (
        bool(np.isin(weekdays(np.arange(*span)), trading).any())
        for span in ((start, days[0]), (days[-1] + 1, end))
    )
    if early and periods == 1:
        raise InputError(
            f"The sales, from {days[0]} to {days[-1]}, do not reach the end of a {frequency.unit}. "
            "Give a longer history, or forecast with --frequency daily."
        )
    return Timeline(days, rows, calendar, periods - early, late and periods - early > 1)


def _ends_in_days(days: Dates) -> bool:
    """Whether weekly or monthly totals go on as daily rows, as when a daily feed has begun."""
    return len(days) > 1 and bool(days[-1] - days[-2] <= np.timedelta64(3, "D"))


def _written_frequency(days: Dates, wanted: Frequency | None) -> Frequency:
    written = frequency_of(days)
    if len(days) < _ENOUGH_DATES and wanted:
        return wanted if written is wanted or len(days) == 1 else Frequency.DAILY
    gaps = np.diff(days).astype(np.int64)
    steady = len(days) >= _ENOUGH_DATES and np.ptp(gaps) <= 3
    if steady and gaps.min() >= 2 * max(written.days, 7):
        raise InputError(
            f"The sales have a row every {gaps[0]} days, as on {days[0]} and {days[1]}. "
            "Export them by day, week or month."
        )
    if wanted and written not in (wanted, Frequency.DAILY):
        raise InputError(
            f"The sales have one row a {written.unit}, as on {days[0]} and {days[1]}, which cannot "
            f"be split into {wanted.unit}s. Use --frequency {written}, or export them by day."
        )
    return written


def _calendar(frequency: Frequency, day: date, weekday: int) -> Calendar:
    if frequency is Frequency.WEEKLY:
        day -= timedelta(days=(day.weekday() - weekday) % 7)
    return Calendar(frequency, day.replace(day=1) if frequency is Frequency.MONTHLY else day)
