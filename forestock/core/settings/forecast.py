"""The `[forecast]` section."""

from typing import Any

from pydantic import Field, JsonValue, NonNegativeInt, PositiveInt

from forestock.core.frequency import Frequency
from forestock.core.settings.section import Section


class ForecastSettings(Section):
    model: str = "auto"
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """The model's own, such as `trees`."""
    horizon: PositiveInt | None = None
    """Periods to show. By default 28 days, 13 weeks or 12 months."""
    seed: NonNegativeInt = 0

    def horizon_for(self, frequency: Frequency) -> int:
        return self.horizon or frequency.usual_horizon

    def parameters_of(self, model: str) -> dict[str, Any]:
        """The `parameters` are for the chosen `model`, and no other."""
        return {"seed": self.seed, **(self.parameters if model == self.model else {})}
