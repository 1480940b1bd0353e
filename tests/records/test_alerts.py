from datetime import date, timedelta

import pytest

from forestock.core.alert_kind import AlertKind
from forestock.core.errors import InputError
from forestock.core.settings.alerts import AlertsSettings
from forestock.records import alerts, outbox, stockouts
from forestock.records.alerts import Finding
from forestock.records.database import open_records
from forestock.records.pruning import prune_alerts
from forestock.records.schema import now

MONDAY = date(2024, 1, 1)


@pytest.fixture
def connection():
    with open_records("sqlite://").begin() as connection:
        yield connection


def short(sku="bolt", severity=10, **fields):
    fields = {"title": "Runs out.", "action": "Buy.", "location": "main"} | fields
    return Finding(key=sku, sku=sku, severity=severity, **fields)


def report(connection, day, *findings, kind=AlertKind.SHORTAGE):
    alerts.report(connection, kind, findings, MONDAY + timedelta(day), AlertsSettings(), run_id=day)
    return alerts.unresolved(connection)


def story(connection, number=1):
    return [change.change for change in alerts.history(connection, number)]


def test_running_a_day_twice_changes_nothing(connection):
    for day, findings in enumerate([[short()], [short(severity=50, daily_growth=3)], []]):
        first = report(connection, day, *findings), story(connection)
        assert (report(connection, day, *findings), story(connection)) == first
    assert story(connection) == ["opened", "worsened", "resolved"]


def test_an_alert_resolves_when_its_cause_is_gone_and_other_kinds_stay(connection):
    report(connection, 0, short("late"), kind=AlertKind.APPROVAL)
    report(connection, 0, short("bolt"), short("nut"))
    assert [alert.sku for alert in report(connection, 1, short("nut"))] == ["late", "nut"]
    (bolt,) = alerts.resolved(connection)
    assert (bolt.state, bolt.resolved) == ("resolved", date(2024, 1, 2))
    assert alerts.runs_in_use(connection) == {0, 1}


def test_an_acknowledged_alert_is_raised_again_only_when_twice_as_bad(connection):
    report(connection, 0, short())
    alerts.acknowledge(connection, 1, "buyer", "Called the supplier.")
    for day, severity in enumerate([14, 3, 19], start=1):
        assert report(connection, day, short(severity=severity))[0].state == "acknowledged"
    (alert,) = report(connection, 4, short(severity=21))
    assert (alert.state, alert.times_raised) == ("open", 2)
    assert [(change.author, change.note) for change in alerts.history(connection, 1)] == [
        ("forestock", ""),
        ("buyer", "Called the supplier."),
        ("forestock", ""),
    ]


def test_a_shortage_that_grows_as_foretold_is_no_news_but_a_cancelled_delivery_is(connection):
    for day in range(5):
        (alert,) = report(connection, day, short(severity=2 + 10 * day, daily_growth=10))
    assert alert.times_raised == 1
    assert report(connection, 5, short(severity=150, daily_growth=10))[0].times_raised == 2


def test_a_cause_that_flickers_is_one_alert_but_one_that_returns_weeks_later_is_new(connection):
    report(connection, 0, short())
    alerts.acknowledge(connection, 1, "buyer")
    report(connection, 1)
    (alert,) = report(connection, 3, short())
    assert (alert.id, alert.state, alert.times_raised) == (1, "acknowledged", 1)
    report(connection, 4)
    (alert,) = report(connection, 20, short())
    assert (alert.id, alert.state) == (2, "open")


def test_a_snooze_ends_only_for_a_cause_that_is_still_there(connection):
    report(connection, 0, short("bolt"), short("nut"))
    until = now() + timedelta(3)
    for number in (1, 2):
        alerts.snooze(connection, number, until, "buyer")
    alerts.wake(connection, until - timedelta(hours=1))
    assert [alert.state for alert in report(connection, 1, short("bolt"))] == ["snoozed"]
    alerts.wake(connection, until)
    assert [alerts.find(connection, number).state for number in (1, 2)] == ["open", "resolved"]
    assert story(connection) == ["opened", "snoozed", "woke"]


def test_a_resolved_or_unknown_alert_cannot_be_acknowledged(connection):
    report(connection, 0, short())
    report(connection, 1)
    with pytest.raises(InputError, match="resolved itself on 2024-01-02"):
        alerts.acknowledge(connection, 1, "buyer")
    with pytest.raises(InputError, match="no alert 7"):
        alerts.acknowledge(connection, 7, "buyer")


def test_ranking_is_platform_faults_then_money_then_units(connection):
    report(connection, 0, short("a", 5), short("b", money=1), short("c", 9), short("d", money=70))
    ranked = report(connection, 0, Finding(key="run", title="", action=""), kind=AlertKind.RUN)
    assert [alert.key for alert in ranked] == ["run", "d", "b", "c", "a"]


def test_precision_and_recall_count_only_what_could_have_been_foretold(connection):
    days = [  # Out of stock, and alerted.
        (["empty"], ["empty", "true", "false", "undecided"]),
        (["empty", "true", "missed"], ["empty", "true", "missed", "undecided"]),
        (["unwatched", "missed", "missed too"], ["undecided"]),
    ]
    watched = set()
    for day, (out, alerted) in enumerate(days):
        for _ in range(2):
            today = MONDAY + timedelta(day)
            stockouts.track(connection, {(sku, "main") for sku in out}, watched, today)
            report(connection, day, *map(short, alerted))
        watched = {(sku, "main") for sku in ("empty", "true", "missed", "missed too")}
    record = stockouts.track_record(connection, MONDAY)
    assert (record.precision, record.recall) == (1 / 2, 1 / 3)


def test_pruning_spares_what_is_open_recent_unsent_or_still_out_of_stock(connection):
    names = ["old", "unsent", "out", "recent", "open"]
    for alert in report(connection, 0, *map(short, names)):
        outbox.enqueue(connection, "buyers", alert.sku, "", [alert])
    for message in outbox.waiting(connection):
        if message.subject != "unsent":
            outbox.record_sent(connection, message)
    stockouts.track(connection, {("old", "main"), ("out", "main")}, set(), MONDAY + timedelta(1))
    stockouts.track(connection, {("out", "main")}, set(), MONDAY + timedelta(2))
    report(connection, 2, short("recent"), short("open"))
    report(connection, 10, short("open"))

    prune_alerts(connection, MONDAY + timedelta(10))
    assert {alert.sku for alert in alerts.ranked(connection)} == {"out", "recent", "open"}
    assert {row.subject for row in connection.execute(outbox.outbox.select())} == set(names[1:])
    assert outbox.untold(connection, "buyers") == []
