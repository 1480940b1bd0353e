"""The make-to-order paper's routing: Prophet for frequent demand, and TSB for sparse demand."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forestock.core.panel import Panel
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.baselines import Untrained
from forestock.training.demand.parts import predict_in_parts
from forestock.training.demand.patterns import Pattern, demand_patterns
from forestock.training.demand.prophet import Prophet
from forestock.training.demand.recipe import Prediction
from forestock.training.demand.statistical import TSB

FREQUENT = [Pattern.SMOOTH, Pattern.ERRATIC]


@dataclass(frozen=True, kw_only=True)
class Routed(Untrained):
    name = "routed"

    def predict(self, history: Panel, features: Features, horizon: int) -> Prediction:
        patterns = demand_patterns(history.demand)
        models = [
            recipe(horizon=self.horizon, seed=self.seed, effort=self.effort)
            for recipe in (TSB, Prophet)
        ]
        chosen = np.isin(patterns, FREQUENT).astype(int)
        prediction = predict_in_parts(models, chosen, history, features, horizon)
        return replace(prediction, labels=pd.DataFrame({"pattern": patterns}))

    @property
    def partition_series(self) -> int:
        return 4 * Prophet(horizon=self.horizon).partition_series  # Most series go to TSB.

    def expected_seconds(self, history: Panel) -> float:
        share = float(np.isin(demand_patterns(history.demand), FREQUENT).mean())
        return share * Prophet(horizon=self.horizon).expected_seconds(history)
