"""Plotly figures, as plain JSON: `plotly.graph_objects` alone would take a page's whole time.

The look that all charts share is in `static/dashboard.js`.
"""

import html
from typing import Any

import pandas as pd

from forestock.serving.web.pages.wording import day, named

Chart = dict[str, Any]
Trace = dict[str, Any]

INK, GREY, GREEN, BLUE, RED, AMBER = (
    *("#1c2530", "#a3aeba", "#17795c", "#2f6fb3", "#c2372d", "#d98a16"),
)
SERIES_COLOURS = (GREEN, BLUE, AMBER, "#8e5bb5", "#3aa6b9", RED)
BAND = "rgba(23, 121, 92, 0.14)"
PALE_RED = "rgba(194, 55, 45, 0.25)"
SHORTEST_AXIS = pd.Timedelta(days=13)
"""On a shorter one, Plotly would put several ticks on each day."""
SHARES = {"yaxis": {"tickformat": ".0%", "hoverformat": ".1%"}}


def sales_and_forecast(trend: pd.DataFrame) -> Chart:
    return _chart(
        _line(trend, "sold", "Sold", "#66727f", width=1.5),
        _line(trend, "forecast", "Forecast", GREEN),
    )


def demand(history: pd.DataFrame, forecast: pd.DataFrame) -> Chart:
    traces = [_bars(history, "quantity", "Sold", GREY)]
    if (out := history["out_of_stock"]).any():
        # Every period is listed, since Plotly makes bars as wide as the gaps between them.
        shading = _bars(history.assign(height=out.where(out)), "height", "Out of stock", PALE_RED)
        traces.append(shading | {"yaxis": "y2", "hovertemplate": "Out of stock<extra></extra>"})
    traces += [*_band(forecast, "q0.1", "q0.9"), _line(forecast, "mean", "Forecast", GREEN)]
    if (forecast["mean"] - forecast["model_mean"]).abs().max() > 1e-4:
        traces.append(_line(forecast, "model_mean", "Without overrides", INK, dash="dot", width=1))
    full_height = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
    return _chart(*traces, yaxis2=full_height)


def stock(projected: pd.DataFrame) -> Chart:
    traces = [*_band(projected, "low", "high"), _line(projected, "expected", "Stock", GREEN)]
    if len(deliveries := projected[projected["received"] > 0]):
        marker = {"color": BLUE, "symbol": "triangle-up", "size": 10}
        traces.append(_trace(deliveries, "received", "Delivery", mode="markers", marker=marker))
    return _chart(*traces)


def drivers(table: pd.DataFrame) -> Chart:
    """Those that move the forecast by a percent on some day. They multiply, so do not stack."""
    effects = table.filter(like="effect_")
    lines = [
        _line(table, name, named(name.removeprefix("effect_")), colour)
        for name, colour in zip(effects, SERIES_COLOURS, strict=False)
        if effects[name].abs().max() >= 0.01
    ]
    return _chart(*lines, yaxis={"tickformat": ".0%", "hoverformat": "+.0%"})


def past_forecasts(past: pd.DataFrame) -> Chart:
    made = zip(past.groupby("made_on"), SERIES_COLOURS, strict=False)
    return _chart(
        _bars(past.drop_duplicates("date"), "actual", "Sold", GREY),
        *(_line(rows, "mean", f"Said on {day(on)}", colour) for (on, rows), colour in made),
    )


def what_if(forecasts: pd.DataFrame) -> Chart:
    return _chart(
        _line(forecasts, "baseline", "As planned", GREY),
        _line(forecasts, "scenario", "What if", GREEN),
    )


def error_trend(scores: pd.DataFrame) -> Chart:
    return _chart(
        _line(scores, "naive_wape", "Naive forecast", GREY),
        _line(scores, "wape", "Forestock", GREEN),
        **SHARES,
    )


def bias_trend(scores: pd.DataFrame) -> Chart:
    return _chart(_bars(scores, "bias", "Bias", BLUE), **SHARES)


def _chart(*traces: Trace, **layout: Any) -> Chart:
    days = pd.to_datetime([each for trace in traces for each in trace["x"][:1] + trace["x"][-1:]])
    if len(days) and days.max() - days.min() < SHORTEST_AXIS:
        end = days.max() + pd.Timedelta(hours=12)
        layout["xaxis"] = {"range": [str(end - SHORTEST_AXIS - pd.Timedelta(days=1)), str(end)]}
    return {"data": traces, "layout": layout}


def _trace(frame: pd.DataFrame, column: str, name: str, **style: Any) -> Trace:
    values = frame[column].astype(float).round(4).tolist()
    return {
        "x": pd.DatetimeIndex(frame["date"]).strftime("%Y-%m-%d").tolist(),
        "y": [None if pd.isna(value) else value for value in values],
        "name": html.escape(name, quote=False),  # Plotly reads some HTML in labels.
        **style,
    }


def _line(frame: pd.DataFrame, column: str, name: str, colour: str, **line: Any) -> Trace:
    mode = "lines" if frame[column].count() > 8 else "lines+markers"
    return _trace(frame, column, name, mode=mode, line={"color": colour, "width": 2} | line)


def _bars(frame: pd.DataFrame, column: str, name: str, colour: str) -> Trace:
    return _trace(frame, column, name, type="bar", marker={"color": colour})


def _band(frame: pd.DataFrame, low: str, high: str) -> list[Trace]:
    edge = {"mode": "lines", "line": {"width": 0}, "legendgroup": "band"}
    filled = {"fill": "tonexty", "fillcolor": BAND, "hovertemplate": "High: %{y}<extra></extra>"}
    return [
        _trace(frame, low, "Low", showlegend=False, **edge),
        _trace(frame, high, "80% range", **edge, **filled),
    ]
