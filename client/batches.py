"""Posting many pairs or labels, in batches that fit the daemon's limits."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from http import HTTPStatus
from typing import Any

from mc3d.client.errors import Refused
from mc3d.client.transport import Transport
from mc3d.daemon.records.status import Limits

Advance = Callable[[int], None]
"""A callback that is told how many more items are done. It is first called with 0, when the work begins."""

FIRST_BATCH = 8
BATCH_SECONDS = 2.0
"""Batches grow until they take about this long, which keeps a progress bar moving."""

ENVELOPE_BYTES = 32
"""The room that a request body needs around its items, as in {"pairs":[...]}."""


def post_batches(
    transport: Transport, limits: Limits, path: str, field: str, items: Sequence[object], advance: Advance | None
) -> Iterator[Any]:
    """Post items in batches, and yield each response. Every item must have an id, which makes it safe to repeat.

    With `advance`, the batches start small and grow. Without, they are as large as the daemon allows.
    A batch that is too large as a whole is halved, since only the daemon can count all that it limits.
    The row in a refusal is changed to count from the first item, instead of the first in its batch.
    """
    start, most = 0, limits.batch_pairs
    size = FIRST_BATCH if advance else most
    if advance:
        advance(0)
    while start < len(items):
        batch = _encode_batch(items[start : start + min(size, most)], limits.body_bytes)
        began = time.monotonic()
        try:
            yield transport.post(path, b'{"%s":[%s]}' % (field.encode(), b",".join(batch)), repeatable=True)
        except Refused as refusal:
            is_too_large = refusal.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            if refusal.fault.row is not None:
                refusal.fault.row += start
            elif is_too_large and len(batch) > 1:
                most = len(batch) // 2
                continue
            elif len(batch) == 1 and (is_too_large or refusal.status == HTTPStatus.BAD_REQUEST):
                refusal.fault.row = start
            raise
        if advance:
            advance(len(batch))
        start += len(batch)
        size = 2 * len(batch) if time.monotonic() - began < BATCH_SECONDS else len(batch)


def _encode_batch(items: Sequence[object], body_bytes: int) -> list[bytes]:
    """Encode as many of the items as fit in one request body, and at least one."""
    batch: list[bytes] = []
    room = body_bytes - ENVELOPE_BYTES
    for item in items:
        encoded = json.dumps(item, ensure_ascii=False).encode()
        room -= len(encoded) + 1
        if room < 0 and batch:
            break
        batch.append(encoded)
    return batch
