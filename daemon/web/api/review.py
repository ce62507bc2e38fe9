"""The review queue, for the desk's page and for other tools."""

from mc3d.daemon.records import review
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.bodies import BoundedRoute
from mc3d.daemon.web.dependencies import ReadyService, TokenName, api_router


class DeskRoute(BoundedRoute):
    """A route that also takes the cookie of a reviewer who has signed in."""

    takes_sessions = True


desk, router = api_router("/v1/review", DeskRoute), api_router()
REVIEWERS = roles("review")


@desk.post("/claims", openapi_extra=REVIEWERS)
def claim_pairs(claim: review.Claim, service: ReadyService, token: TokenName) -> review.Hand:
    """Lease pairs to a reviewer, blind and with the sides in random order."""
    return service.review_desk.claim(claim, token)


@desk.post("/answers", openapi_extra=REVIEWERS)
def answer_ticket(answer: review.Answer, service: ReadyService, token: TokenName) -> review.AnswerReceipt:
    """Label a ticket's pair. Only its first answer is stored, so repeating one is safe."""
    return service.review_desk.answer(answer, token)


@desk.post("/skips", status_code=204, openapi_extra=REVIEWERS)
def skip_ticket(skipped: review.OneTicket, service: ReadyService) -> None:
    """Pass the pair on to the others. It returns to this reviewer in an hour."""
    service.review_desk.skip(skipped.ticket)


@desk.post("/undos", openapi_extra=REVIEWERS)
def undo_ticket(undone: review.OneTicket, service: ReadyService, token: TokenName) -> review.Card:
    """Take an answer or a skip back, and get the pair again."""
    return service.review_desk.undo(undone.ticket, token)


@desk.post("/releases", status_code=204, openapi_extra=REVIEWERS)
def release_tickets(release: review.Release, service: ReadyService) -> None:
    """End these leases."""
    service.review_desk.release(release.tickets)


@router.post("/review/exports", openapi_extra=REVIEWERS)
def export_pending(order: review.ExportOrder, service: ReadyService) -> review.PendingPairs:
    """Return pairs that wait for a label, with their text. Send the labels to /v1/labels."""
    return service.review_queue.export(order)


@router.get("/review", openapi_extra=roles("submit", "review"))
def review_status(service: ReadyService) -> review.ReviewStatus:
    """Return the backlog, and how far reviewers agree."""
    return service.review_queue.status()
