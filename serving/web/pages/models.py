"""Models: each kind's champion and challengers, and the gate's reasons."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from markdown_it import MarkdownIt
from markupsafe import Markup

from forestock.serving.web.dependencies import ChangesDep, DeskDep
from forestock.serving.web.pages.rendering import render
from forestock.serving.web.pages.waiting import Answer, in_background, notice, once_in_background
from forestock.training.registry.kind import Kind
from forestock.training.registry.versions import Outcome

router = APIRouter(prefix="/models")
# A card quotes users' categories, so it may hold no HTML, link or image.
markdown = MarkdownIt("js-default").disable(["link", "image", "autolink"])


@router.get("")
def models_page(request: Request, desk: DeskDep) -> Response:
    registry = desk.registry
    kinds = [
        (kind, registry.versions(kind)[::-1], registry.aliases(kind), registry.succession(kind))
        for kind in Kind
    ]
    return render(request, "models", kinds=kinds)


@router.get("/{kind}/{number}")
def card_page(request: Request, desk: DeskDep, kind: Kind, number: int) -> Response:
    version = desk.registry.version(kind, number)
    card = Markup(markdown.render(desk.registry.card(version)))
    return render(request, "model", version=version, card=card)


@router.post("/{kind}/{number}/promote")
def promote(
    request: Request,
    changes: ChangesDep,
    kind: Kind,
    number: int,
    force: Annotated[bool, Form()] = False,
) -> Response:
    def judge() -> Answer:
        [decision] = changes.promote(number, kind, force)
        if decision.outcome is Outcome.PROMOTED:
            return notice(f"Version {number} is the champion. The next run uses it.", "/models")
        return notice(f"Version {number} did not pass the checks. See why below.", "/models")

    return in_background(request, f"Promoting the {kind} model's version {number}", judge)


@router.post("/{kind}/roll-back")
def roll_back(
    request: Request, changes: ChangesDep, kind: Kind, champion: Annotated[int, Form()]
) -> Response:
    """It names the `champion` to depose, so that a repeated form goes no further back."""

    def go_back() -> Answer:
        number = changes.roll_back(kind, champion).number
        return notice(f"Version {number} is the champion again, and made today's plan.", "/models")

    return once_in_background(request, f"Rolling back the {kind} model", go_back)
