"""The web application, served and called as its users would."""

import re
import socket
import threading
from contextlib import contextmanager

import uvicorn
from fastapi.testclient import TestClient

from forestock.pipeline.accounts import Accounts
from forestock.serving.web.server import Server

URL = "http://127.0.0.1"
PASSWORD = "correct horse battery"


@contextmanager
def serving(app):
    """Yields the URL of a real server on loopback."""
    ready = threading.Event()
    server = Server(uvicorn.Config(app, log_level="warning"), ready.set)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            assert ready.wait(300)
            yield f"{URL}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def sign_in_link(workspace, url, name="pat", read_only=False):
    """For a new user."""
    accounts = Accounts(workspace.records)
    accounts.add_user(name, None, read_only)
    return accounts.link(name, url)


def stranger_to(app):
    return TestClient(app, URL, follow_redirects=False)


class PatientClient(TestClient):
    """Like a browser, it loads a page again for as long as the page asks."""

    def request(self, *arguments, **options):
        answer = super().request(*arguments, **options)
        while "refresh" in answer.headers:
            answer = super().request("GET", answer.url)
        return answer


def signed_in(app, name="pat", read_only=False):
    """A client with a session, which quotes its CSRF token in every request."""
    client = PatientClient(app, URL)
    client.get(sign_in_link(app.state.desk.workspace, URL, name, read_only), follow_redirects=False)
    client.headers["X-CSRF-Token"] = re.search('data-csrf="(.+?)"', client.get("/api/docs").text)[1]
    return client


def with_token(app, name="erp", read_only=False):
    token = app.state.desk.accounts.add_token(name, read_only)
    return TestClient(app, URL, headers={"Authorization": f"Bearer {token}"})


def post_sign_in(client, name, password=PASSWORD, path="/sign-in"):
    csrf = re.search('name="csrf" value="(.+?)"', client.get("/sign-in").text)[1]
    return client.post(path, data={"name": name, "password": password, "csrf": csrf})
