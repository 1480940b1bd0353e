"""What will sell, what will run out and what to buy.

The functions named here load on first use, so importing the package costs almost nothing.
"""

from importlib import import_module
from typing import Any

from forestock.core.environment import prepare_environment
from forestock.core.errors import ForestockError

prepare_environment()

_API = {
    "backtest": "forestock.pipeline.backtesting",
    "cluster": "forestock.core.cluster",
    "forecast": "forestock.pipeline.forecasting",
    "plan": "forestock.pipeline.buying",
    "replay": "forestock.pipeline.replaying",
}

__all__ = ["ForestockError", "backtest", "cluster", "forecast", "plan", "replay"]


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module 'forestock' has no attribute {name!r}")
    return getattr(import_module(_API[name]), name)
