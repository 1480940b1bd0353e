"""The `[schedule]` section. Times are on the clock of the business's time zone."""

from datetime import time
from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from forestock.core.settings.business import Weekday
from forestock.core.settings.section import Section


class ScheduleSettings(Section):
    daily_at: time = time(5)
    """When the daily cycle starts, unless a file in the inbox has started it already."""
    retrain_on: Weekday = Weekday.SUNDAY
    retrain_at: time = time(2)
    live: bool = True
    """False for a history that has ended: runs are as of its end, and no feed is ever late."""
    catch_up_days: Annotated[int, Field(ge=0, le=366)] = 14
    """How far back days without a run are made up for."""
    inbox_minutes: PositiveFloat = 5
    """How often the inbox is looked at."""
    settle_seconds: NonNegativeFloat = 30
    """How long a file in the inbox must stay unchanged before it is taken."""
    retries: NonNegativeInt = 2
    retry_minutes: NonNegativeFloat = 5
    timeout_minutes: PositiveFloat = 120
    """The longest that one task may take."""
    lock_wait_seconds: NonNegativeFloat = 10
    """How long a command waits for another that is writing to the workspace."""
