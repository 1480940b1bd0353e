"""The mistakes that HTTP has a status of its own for, and what a user is told of any error."""

from dataclasses import dataclass

from forestock.core.errors import ForestockError, InputError
from forestock.core.outages import full_disk, outage


class NotFoundError(InputError):
    """The item, alert or report that was asked for does not exist."""


class ConflictError(InputError):
    """What the user saw has changed since."""


STATUSES = {NotFoundError: 404, ConflictError: 409, InputError: 400, ForestockError: 503}


@dataclass(frozen=True)
class Trouble:
    status: int
    message: str


def trouble_of(error: Exception) -> Trouble:
    """Only our own errors are quoted. Others may name hosts and paths, which are for the log."""
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return Trouble(status, str(error))
    if full_disk(error):
        return Trouble(503, "The server's disk is full.")
    if outage(error):
        return Trouble(503, "A database or service cannot be reached. Try again shortly.")
    return Trouble(500, "Something went wrong. The server's log says what.")
