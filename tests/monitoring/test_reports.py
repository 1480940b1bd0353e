from datetime import date

import numpy as np
import pytest
from evidently.ui.service.app import create_app, get_config
from litestar.testing import TestClient
from support.panels import panel_of, simulated_rates
from support.shops import cells, chain, poisson_forecast, scaled

from forestock.core.frequency import Frequency
from forestock.core.settings.monitoring import MonitoringSettings
from forestock.monitoring import reports
from forestock.monitoring.inspections import inspect_accuracy, inspect_data, inspect_forecast

SETTINGS = MonitoringSettings()
SHOPS = chain()
RATES = simulated_rates(200, 240)
YESTERDAY = poisson_forecast(SHOPS, 139, RATES)
TODAY = poisson_forecast(SHOPS, 140, RATES)


def drifted(inspections):
    return [symptom.where for inspection in inspections for symptom in inspection.symptoms]


def test_zeros_and_sizes_drift_apart():
    assert drifted(inspect_data(scaled(SHOPS, 2, 7), SETTINGS)) == ["log_size"]
    rarer = scaled(SHOPS, np.random.default_rng(0).random((140, 240)) < 0.6, 7)
    assert drifted(inspect_data(rarer, SETTINGS)) == ["sold"]


def test_a_week_like_the_same_week_last_year_has_not_drifted():
    def season(panel):
        return np.where(cells(panel, 7) | np.roll(cells(panel, 7), -364, axis=0), 2.5, 1)

    panel = chain(400, factor=season)
    assert drifted(inspect_data(panel, SETTINGS)) == []
    short = chain(400, factor=lambda panel: np.where(cells(panel, 7), 2.5, 1))
    assert "log_size" in drifted(inspect_data(short, SETTINGS))


def test_predictions_drift_when_the_same_dates_are_forecast_differently():
    assert drifted(inspect_forecast(TODAY, YESTERDAY, SETTINGS)) == []
    (inspection,) = inspect_forecast(TODAY.scaled(2), YESTERDAY, SETTINGS)
    assert "+100% in total" in inspection.symptoms[0].title


@pytest.mark.parametrize(
    ("periods", "frequency", "value"),
    [(1, Frequency.DAILY, 2), (9, Frequency.MONTHLY, np.nan), (60, Frequency.WEEKLY, 0)],
)
def test_little_or_empty_data_still_gets_a_quality_report(periods, frequency, value):
    panel = panel_of(np.full((periods, 10), value), frequency)
    inspections = list(inspect_data(panel, SETTINGS))
    assert inspections[0].name == "data-quality"
    assert drifted(inspections) == []


@pytest.mark.filterwarnings("ignore::litestar.exceptions.LitestarDeprecationWarning")
def test_evidentlys_ui_opens_one_set_of_reports_for_each_kept_day(tmp_path):
    inspections = [
        *inspect_data(SHOPS, SETTINGS),
        *inspect_forecast(TODAY, YESTERDAY, SETTINGS),
        *inspect_accuracy(SHOPS, YESTERDAY, SETTINGS),
    ]
    assert drifted(inspections) == []
    folder, kept = tmp_path / "evidently", date(2024, 5, 20)
    for day in (date(2024, 5, 19), kept, kept):
        reports.save(folder, day, inspections)
    reports.prune(folder, {kept})

    config = get_config(workspace=str(folder))
    config.storage.autorefresh = False
    with TestClient(create_app(config)) as ui:
        (project,) = ui.get("/api/projects").json()
        listed = ui.get(f"/api/projects/{project['id']}/snapshots").json()
        assert sorted(report["name"] for report in listed) == sorted(reports.TRENDS)
        assert {report["timestamp"][:10] for report in listed} == {"2024-05-20"}
        for panel in ui.get(f"/api/v2/dashboards/{project['id']}").json()["panels"]:
            wanted = {"series_filter": panel["values"]}
            trend = ui.post(f"/api/v2/snapshots/{project['id']}/data_series_batch", json=wanted)
            assert len(trend.json()["series"]) == len(panel["values"])

    reports.save_page(folder, kept, "data-drift", tmp_path / "drift.html")
    assert "Drift in column 'log_size'" in (tmp_path / "drift.html").read_text()


@pytest.mark.filterwarnings("error::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(("sold", "names"), [([0, 0, 0], []), ([0, 1, 40], ["live-accuracy"])])
def test_a_day_with_few_sales_or_none_neither_fails_nor_warns(sold, names):
    panel = panel_of(np.array([*[[2, 2, 2]] * 9, sold]))
    earlier = poisson_forecast(panel, 9, np.full((200, 3), 2.0))
    assert [each.name for each in inspect_accuracy(panel, earlier, SETTINGS)] == names
