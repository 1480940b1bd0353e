"""The page on which a user waits for a job, and which then gives the job's answer."""

from collections.abc import Callable
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from forestock.serving.web.errors import Trouble
from forestock.serving.web.jobs import Job, Jobs
from forestock.serving.web.pages.rendering import done, error_page, render

SECONDS_BETWEEN_LOOKS = 1

Answer = Callable[[Request], Response]
"""What a job leaves: the way to answer whoever comes to look."""

router = APIRouter(prefix="/jobs")


def in_background(request: Request, title: str, work: Callable[[], Answer]) -> Response:
    """Answer a form at once, with the way to its job's page."""
    return page_of(jobs_of(request).start(title, request.state.caller.name, work))


def once_in_background(request: Request, title: str, work: Callable[[], Answer]) -> Response:
    """Whoever asks for what is under way already joins the wait for it."""
    job = jobs_of(request).under_way(title)
    return page_of(job) if job else in_background(request, title, work)


def notice(text: str, to: str) -> Answer:
    return partial(done, notice=text, to=to)


def jobs_of(request: Request) -> Jobs[Answer]:
    return request.app.state.jobs


def page_of(job: Job[Answer]) -> Response:
    return RedirectResponse(f"{router.prefix}/{job.key}", 303)


@router.get("/{key}")
def job_page(request: Request, key: str) -> Response:
    job = jobs_of(request).find(key)
    job.ended.wait(SECONDS_BETWEEN_LOOKS)  # So that a quick job's answer comes straight away.
    if (outcome := job.outcome) is None:
        page = render(request, "waiting", job=job)
        page.headers["Refresh"] = str(SECONDS_BETWEEN_LOOKS)
        return page
    job.seen |= job.author == request.state.caller.name
    if isinstance(outcome, Trouble):
        return error_page(request, outcome.status, outcome.message)
    return outcome(request)
