"""The web application: the dashboard and the API, behind one guard."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import astuple
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware import Middleware
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from forestock.core.errors import ForestockError
from forestock.core.files import replacing
from forestock.core.versions import digest
from forestock.pipeline.workspace import Workspace
from forestock.serving.web import api, health, pages, reports, sign_in
from forestock.serving.web.api.schemas import PREFIX
from forestock.serving.web.dependencies import require_csrf
from forestock.serving.web.desk import Desk
from forestock.serving.web.errors import trouble_of
from forestock.serving.web.guard import HEADERS, Guard, SecurityHeaders, problem

LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]


def create_app(workspace: Workspace) -> FastAPI:
    """It loads the published run when it is started, and follows the workspace from then on."""
    desk, settings = Desk(workspace), workspace.settings.web
    metrics, hosts = health.metrics_of(desk), [*LOOPBACK, settings.host, *settings.allowed_hosts]

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with desk.following():
            yield

    app = FastAPI(
        title="Forestock",
        summary="What will sell, what will run out and what to buy.",
        version=version("forestock"),
        openapi_url=f"{PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        dependencies=[Depends(require_csrf)],
        middleware=[
            Middleware(health.Timing, metrics),
            Middleware(SecurityHeaders),
            Middleware(TrustedHostMiddleware, hosts, www_redirect=False),
            Middleware(
                SessionMiddleware,
                _cookie_secret(workspace),
                # Browsers share cookies between ports, and so between workspaces.
                session_cookie=f"forestock_{digest(str(workspace.root))}",
                max_age=round(settings.session_hours * 3600),
                https_only=settings.https,
            ),
            Middleware(Guard, desk.accounts, settings),
        ],
    )
    app.state.desk, app.state.metrics, app.state.attempts = desk, metrics, sign_in.attempt_counter()
    for kind in (ForestockError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    for router in (sign_in.router, health.router, reports.router):
        app.include_router(router)
    api.install(app)
    pages.install(app)
    return app


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case ForestockError():
            return problem(request, *astuple(trouble_of(error)))
        case HTTPException():
            response = problem(request, error.status_code, error.detail)
            response.headers.update(error.headers or {})
            return response
        case RequestValidationError():
            faults = (
                f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {fault['msg']}."
                for fault in error.errors()[:10]
            )
            return problem(request, 422, " ".join(faults))
    # An unforeseen error is answered outside every middleware, and then logged.
    request.state.caller = getattr(request.state, "caller", None)
    response = problem(request, *astuple(trouble_of(error)))
    response.headers.update(HEADERS)
    return response


def _cookie_secret(workspace: Workspace) -> str:
    path = workspace.private_folder("web") / "cookie-secret"
    if not path.exists():
        with replacing(path) as draft:
            draft.write_text(secrets.token_urlsafe())
    return path.read_text()
