"""The built-in prompts: five wordings of each question. A change to one changes its experts' fingerprints."""

COMPARISONS = (
    "Conversation:\n{context}\n\nResponse A: {a}\nResponse B: {b}\n\nWhich response is {criterion}?",
    "{context}\n\nWhich reply is {criterion}?\nA: {a}\nB: {b}\n",
    "Read the dialogue and two possible replies.\n\n{context}\n\nReply A: {a}\nReply B: {b}\n\n"
    "Choose the reply that is {criterion}.",
    "Dialogue so far:\n{context}\n\nOption A: {a}\nOption B: {b}\n\nOne option is {criterion}. Which one?",
    "You are looking for {criterion} in this conversation.\n\n{context}\n\nCandidate A: {a}\nCandidate B: {b}\n\n"
    "Which candidate would you pick?",
)
"""The wordings of the question that shows the model both replies."""


def _with_instruction(instruction: str) -> tuple[str, ...]:
    """Return each of the `COMPARISONS`, followed by an instruction on how to answer."""
    return tuple(question + ("" if question.endswith("\n") else " ") + instruction for question in COMPARISONS)


PREFERENCE = _with_instruction("Answer with a single letter, A or B.")
VERBALIZED = _with_instruction(
    "Answer with the letter, A or B, then your confidence as a percentage, and nothing else."
)
SCALE = (
    "A is much better",
    "A is better",
    "A is slightly better",
    "They are equally good",
    "B is slightly better",
    "B is better",
    "B is much better",
)
"""The meanings of the rubric's grades, from 1 to 7."""
RUBRIC = _with_instruction(
    "Use this scale.\n"
    + "".join(f"{grade}: {meaning}\n" for grade, meaning in enumerate(SCALE, 1))
    + "Answer with a single number from 1 to 7."
)

NEXT_TURN_IN_CHAT = (
    "{context}",
    "Continue this conversation.\n\n{context}",
    "Write {criterion} in this dialogue.\n\n{context}",
    "Here is a dialogue between a user and an assistant.\n\n{context}",
    "Reply to the last turn as the assistant would.\n\n{context}",
)
NEXT_TURN_PLAIN = tuple(f"{wording}\nAssistant:" for wording in NEXT_TURN_IN_CHAT)


def next_turn(*, in_chat: bool) -> tuple[str, ...]:
    """Return the wordings that ask for the next turn, for a model with or without a chat template."""
    return NEXT_TURN_IN_CHAT if in_chat else NEXT_TURN_PLAIN
