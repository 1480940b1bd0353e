"""Numbers and dates as a planner would write them."""

import calendar
from datetime import date, timedelta
from functools import lru_cache


def amount(units: float) -> str:
    """Whole units from ten up, and below that as many decimals as matter."""
    return f"{units:,.0f}" if units >= 10 else f"{units:.2g}"


def verb(units: float, for_one: str, for_more: str) -> str:
    return for_one if amount(units) == "1" else for_more


def about(units: float) -> str:
    """An estimate, which has no decimals from one up."""
    return f"about {units:,.0f}" if units >= 1 else "under 1"


def days(count: float) -> str:
    return "1 day" if round(count) == 1 else f"{count:,.0f} days"


def order(reference: str) -> str:
    """A bare number would read as a quantity."""
    return f"order {reference}" if reference[:1].isdigit() else reference


@lru_cache(maxsize=4096)
def day(today: date, days_ahead: int) -> str:
    """Such as "14 March", with the year when that could be mistaken."""
    then = today + timedelta(days=int(days_ahead))
    year = f" {then.year}" if abs(days_ahead) > 180 else ""
    return f"{then.day} {calendar.month_name[then.month]}{year}"
