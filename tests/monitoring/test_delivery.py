import logging
from datetime import date, timedelta

import pytest
from support.receivers import Webhook, mail_server

from forestock.core.alert_kind import AlertKind
from forestock.core.settings.alerts import AlertsSettings
from forestock.monitoring.delivery import queue_digests, send_outbox
from forestock.records import alerts, outbox
from forestock.records.alerts import Finding
from forestock.records.database import open_records


@pytest.fixture
def records(tmp_path):
    return open_records(f"sqlite:///{tmp_path}/records.sqlite")


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture
def mail():
    with mail_server() as server:
        yield server


def routes(**urls):
    return AlertsSettings(routes={name: {"url": url} for name, url in urls.items()})


def short(sku, money=100, location="main"):
    title = f"{sku} runs out."
    return Finding(
        key=sku, sku=sku, location=location, title=title, action="Buy.", money=money, severity=money
    )


def morning(records, settings, day, *findings):
    with records.begin() as connection:
        today = date(2024, 1, 1) + timedelta(day)
        alerts.report(connection, AlertKind.SHORTAGE, findings, today, settings)
        queue_digests(connection, settings)
    send_outbox(records, settings)


def test_five_days_of_one_shortage_send_one_notice_also_to_a_route_that_was_down(
    records, mail, webhook
):
    url, mailbox = mail
    settings = routes(hook=webhook.url, buyers=url)
    for day in range(5):
        if day == 2:
            assert (len(mailbox), webhook.received) == (1, [])
            webhook.start()
        morning(records, settings, day, short("bolt", 100 + 10 * day))
    (letter,), (call,) = mailbox, webhook.received
    assert letter["Subject"] == call["title"] == "Forestock: 1 shortage alert, 100 at risk"
    assert "bolt runs out." in call["message"]
    assert "bolt runs out." in letter.get_body(["plain"]).get_content()

    morning(records, settings, 5, short("bolt", 900))
    assert len(mailbox) == len(webhook.received) == 2
    assert "raised again, 900 at risk" in webhook.received[1]["message"]


def test_what_a_failing_server_refused_arrives_later_in_order(records, webhook):
    settings = routes(hook=webhook.url)
    webhook.status = 503
    webhook.start()
    morning(records, settings, 0, short("bolt"))
    morning(records, settings, 1, short("nut"))
    webhook.status = 200
    send_outbox(records, settings)
    assert [call["message"].splitlines()[1] for call in webhook.received] == [
        "bolt runs out.",
        "nut runs out.",
    ]
    with records.connect() as connection:
        assert outbox.waiting(connection) == []


def test_a_digest_is_ranked_short_and_only_what_its_route_wants(records, webhook):
    webhook.start()
    north = {"url": webhook.url, "locations": ["north"], "minimum_money": 20}
    operator = {"url": webhook.url, "kinds": ["run"]}
    settings = AlertsSettings(routes={"north": north, "operator": operator}, digest_lines=2)
    amounts = {"a": 30, "b": 500, "c": 10, "d": 70}
    findings = [short(sku, money, "north") for sku, money in amounts.items()]
    morning(records, settings, 0, *findings, short("e", 999, "south"))
    (call,) = webhook.received
    assert call["title"] == "Forestock: 3 shortage alerts, 600 at risk"
    assert [line[0] for line in call["message"].splitlines() if "runs out" in line] == ["b", "d"]
    assert "And 1 more" in call["message"]


def test_a_new_route_hears_of_open_alerts_but_not_of_those_in_hand(records, webhook):
    webhook.start()
    morning(records, routes(), 0, short("bolt"), short("nut"))
    with records.begin() as connection:
        alerts.acknowledge(connection, 1, "buyer")
    morning(records, routes(hook=webhook.url), 1, short("bolt"), short("nut"))
    (call,) = webhook.received
    assert "nut" in call["message"]
    assert "bolt" not in call["message"]


def test_secrets_reach_neither_logs_nor_records(records, webhook, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    settings = routes(hook=webhook.url, mistyped="nosuch://hooks:hunter2@127.0.0.1/t0ps3cret")
    morning(records, settings, 0, short("bolt"))
    webhook.start()
    morning(records, settings, 1, short("bolt"))
    assert len(webhook.received) == 1
    assert 'Route "hook": its server could not be reached' in caplog.text
    assert 'Route "mistyped": its url is not one that Apprise knows' in caplog.text
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"bolt runs out" in stored
    for secret in ("hunter2", "t0ps3cret"):
        assert secret not in caplog.text + repr(settings)
        assert secret.encode() not in stored


def test_an_item_name_stays_text_in_mail(records, mail):
    url, mailbox = mail
    name = '<b>Größe</b> 5" & :smile: %s\r\nCc: other@example.com'
    morning(records, routes(plain=url, html=f"{url}&format=html"), 0, short(name))
    plain, html = mailbox
    assert " ".join(name.split()) in plain.get_body(["plain"]).get_content()
    assert "&lt;b&gt;Größe" in html.get_body(["html"]).get_content()
    assert plain["Cc"] is html["Cc"] is None


def test_a_digest_too_long_for_its_service_arrives_in_parts(records, webhook):
    webhook.start()
    mattermost, longest = f"mmost://127.0.0.1:{webhook.server_port}/token", 4000
    skus = [f"{number:02}" + " long name" * 40 for number in range(20)]
    morning(records, routes(chat=mattermost), 0, *map(short, skus))
    parts = [call["text"] for call in webhook.received]
    assert max(map(len, parts)) <= longest
    assert "".join(parts).count("Alert ") == len(skus)
