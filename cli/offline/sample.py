"""The sampler behind `score --sample` and `evaluate --sample`.

This sampler draws whole conversations, since an evaluation splits its pairs by conversation.
`import --sample` has a different sampler, which draws single rows.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mc3d.files.draws import seeded_draw
from mc3d.files.pairs import FilePair


@dataclass(frozen=True)
class ConversationSample:
    """The pairs of randomly drawn conversations."""

    rows: list[FilePair]
    """The sampled rows, in the file's order."""
    rows_in_file: int
    whole_conversations: int
    has_partial_conversation: bool
    """Whether part of one more conversation was added, to reach the exact size."""

    def describe(self) -> str:
        """Return a sentence that tells the user what was sampled."""
        if len(self.rows) == self.rows_in_file:
            return f"The file has only {self.rows_in_file} pairs, so the sample is all of it."
        return f"Sampled {len(self.rows)} of {self.rows_in_file} pairs at random: {self._describe_conversations()}."

    def _describe_conversations(self) -> str:
        if not self.whole_conversations:
            return "part of one conversation"
        noun = "conversation" if self.whole_conversations == 1 else "conversations"
        whole = f"{self.whole_conversations} whole {noun}"
        return f"{whole} and part of another" if self.has_partial_conversation else whole


def sample_rows(rows: Sequence[FilePair], size: int, seed: int) -> ConversationSample:
    """Draw conversations at random until they hold `size` rows, cutting the last one short if necessary.

    For a given seed, a larger sample contains every smaller one, whatever the order of the file.
    """
    conversations: dict[str | bytes, list[FilePair]] = defaultdict(list)
    for row in rows:
        conversations[row.conversation].append(row)
    chosen_ids: set[str] = set()
    whole_conversations, has_partial_conversation = 0, False
    for conversation in sorted(conversations, key=lambda name: seeded_draw(seed, name)):
        room = size - len(chosen_ids)
        if not room:
            break
        ids = sorted((row.id for row in conversations[conversation]), key=lambda pair_id: seeded_draw(seed, pair_id))
        chosen_ids.update(ids[:room])
        has_partial_conversation = len(ids) > room
        if not has_partial_conversation:
            whole_conversations += 1
    chosen_rows = [row for row in rows if row.id in chosen_ids]
    return ConversationSample(chosen_rows, len(rows), whole_conversations, has_partial_conversation)
