"""What a stream's learned expert has gained, or what it waits for, in plain words."""

from mc3d.crc.lessons import FEWEST_CONVERSATIONS, FEWEST_LESSONS
from mc3d.daemon.records.head_wording import describe_gain, describe_head, describe_no_head
from mc3d.daemon.records.status import StreamMeasures


def describe_learning(stream: StreamMeasures) -> list[str]:
    """Return sentences on the stream's learned expert, or none if its panel has no such expert."""
    learning = stream.learning
    if not learning:
        return []
    if learning.head:
        return [f"{describe_head(learning.head)} {describe_gain(learning.head)}"]
    return [f"{describe_no_head(learning)} {_what_a_head_waits_for(stream)}"]


def _what_a_head_waits_for(stream: StreamMeasures) -> str:
    if not stream.calibration:
        return "No head is taught until the stream is calibrated."
    if stream.calibration.picked:
        return "While an operator's pick is in force, the next head waits for half a window of new labels."
    return (
        "As labels come, the daemon tries new heads, and takes one up if it does clearly better. A head needs "
        f"{FEWEST_LESSONS} labels or more, from at least {FEWEST_CONVERSATIONS} conversations, that calibration can "
        "spare, such as those of deferred pairs."
    )
