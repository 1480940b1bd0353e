"""The dashboard: a module and a template for each page."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from forestock.serving.web.jobs import Jobs
from forestock.serving.web.pages import (
    accuracy,
    alerts,
    audit,
    buy,
    data,
    item,
    items,
    models,
    today,
    waiting,
)
from forestock.serving.web.pages.rendering import error_page

__all__ = ["error_page", "install"]


def install(app: FastAPI) -> None:
    for page in (today, alerts, items, item, buy, accuracy, models, data, audit, waiting):
        app.include_router(page.router, include_in_schema=False)
    app.state.jobs = Jobs[waiting.Answer]()
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.mount("/plotly", StaticFiles(packages=[("plotly", "package_data")]))
