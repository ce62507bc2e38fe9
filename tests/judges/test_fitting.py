"""What each kind of score reads of a pair, seen by decoding the tokens that reach a tiny model."""

import random
import shutil
from dataclasses import replace

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from mc3d.cli.offline.checkpoint import Checkpoint
from mc3d.cli.offline.dataset.replies import GenerationSettings, generate_replies
from mc3d.judges import expert as expert_module
from mc3d.judges.expert import Failure, JudgeError, Pair, Score, Turn
from mc3d.judges.fitting import CHARACTERS_PER_TOKEN, fit
from mc3d.judges.loader import SCORES, load_experts
from mc3d.judges.prompts import check_prompt
from mc3d.judges.runner import Continuation, Draw, Passage
from mc3d.judges.runners.classifier import LocalClassifier
from mc3d.judges.runners.local import LocalRunner
from mc3d.judges.shortening import GAP
from mc3d.judges.specs import LocalSpec, ModelSpec
from mc3d.judges.turns import transcript

import tiny_models

LIMIT = 480
NLI_LABELS = ("contradiction", "neutral", "entailment")
REPLIES = ("Take one.", "Rest.")
QUESTION = Turn("user", "What helps a sore knee?")
CHATTER = tuple(Turn(("user", "assistant")[n % 2], f"Small talk, part {n}.") for n in range(80))
PRINTABLE = "".join(map(chr, range(32, 127)))


def with_alphabet(folder, alphabet):
    """Give the model in the folder a tokenizer with a token for each of these characters, and <unk> for all others."""
    core = Tokenizer(
        models.BPE({token: n for n, token in enumerate(["<s>", "</s>", "<unk>", *alphabet])}, [], unk_token="<unk>")
    )
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    # It has no token for a space, which a written verdict such as "A 80%" needs.
    core.decoder = decoders.Sequence([decoders.Fuse(), decoders.Replace("A", "A "), decoders.Replace("B", "B ")])
    for stale in ("chat_template.jinja", "tokenizer_config.json"):
        (folder / stale).unlink(missing_ok=True)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", unk_token="<unk>", model_max_length=512
    )
    tokenizer.save_pretrained(folder)


@pytest.fixture
def spec_for(tiny, tiny_classifier, tmp_path):
    """A function that returns the spec of a tiny expert. With `alphabet`, its tokenizer knows only those characters."""

    def make(score, alphabet=None, **options):
        folder = tmp_path / f"{score}-{len(list(tmp_path.iterdir()))}"
        if score == "causal":
            parts = [
                shutil.copytree(tiny_classifier("bert", ("no", "yes")), folder / name) for name in ("alone", "given")
            ]
        else:
            parts = [shutil.copytree((tiny_classifier if score == "classifier" else tiny)("llama"), folder)]
        for part in parts if alphabet else ():
            with_alphabet(part, alphabet)
        nli = ModelSpec(source=tiny_classifier("bert", NLI_LABELS), device="cpu")
        defaults = {"max_tokens": LIMIT, "constrained": True, "max_new_tokens": 8, "samples": 1, "nli": nli}
        return LocalSpec(name="x", model=ModelSpec(source=str(folder), device="cpu"), score=score, **defaults | options)

    return make


def load(spec):
    return load_experts([spec], 2048)[0]


@pytest.fixture
def read(monkeypatch):
    """A function that scores a pair, and returns the result and the text of each sequence that a model was given."""
    sequences, tokenizer = [], tiny_models.tokenizer()

    def record(owner, name):
        method = getattr(owner, name)

        def recording(self, inputs, *arguments):
            sequences.extend(map(tokens_of, inputs))
            return method(self, inputs, *arguments)

        monkeypatch.setattr(owner, name, recording)

    for name in (
        "next_token_logits",
        "reply_logprobs",
        "reply_divergences",
        "reply_top_logprobs",
        "reply_states",
        "generate",
    ):
        record(LocalRunner, name)
    record(LocalClassifier, "logits")

    def score(expert, pair):
        sequences.clear()
        [result] = expert.score([pair])
        assert all(len(tokens) <= LIMIT for tokens in sequences)
        return result, [tokenizer.decode(tokens) for tokens in sequences]

    score.sequences = sequences
    return score


def tokens_of(item):
    match item:
        case Continuation():
            return item.prompt + item.reply
        case Draw():
            return item.prompt
        case Passage():
            return item.tokens
    return item


def random_pair(rng):
    """Return a pair in which every text is unique, and those of its texts that must never be left out."""

    def text(tag):
        return f"<{tag}{'.' * rng.choice([1, 5, 20, 20, 40, 600 if rng.random() < 0.2 else 9])}>"

    roles = rng.choices(
        ["user", "Human", "assistant", "tool", "SYSTEM", "developer"],
        [4, 1, 5, 2, 0.4, 0.2],
        k=rng.choice([1, 3, 8, 25]),
    )
    roles[rng.randrange(len(roles))] = "user"
    turns = tuple(Turn(role, text(n)) for n, role in enumerate(roles))
    reference = text("gold") if rng.random() < 0.5 else ""
    question = [turn.content for turn in turns if turn.role in ("user", "Human")][-1]
    system = [turn.content for turn in turns if turn.role in ("SYSTEM", "developer")]
    return Pair(turns, *REPLIES, reference=reference), [question, *system, *filter(None, [reference])]


@pytest.mark.parametrize("score", SCORES)
def test_every_score_reads_the_system_turns_question_and_reference_and_says_if_it_missed_more(spec_for, read, score):
    expert, rng, outcomes = load(spec_for(score, self_judge=False)), random.Random(0), set()
    for _ in range(40):
        pair, essential = random_pair(rng)
        result, prompts = read(expert, pair)
        if result is Failure.TOO_LONG:
            assert sum(map(len, essential)) > 100
            assert not prompts
            outcomes.add(result)
            continue
        seen = "\n".join(prompts)
        assert all(text in seen for text in essential)
        assert result.shortened == any(turn.content not in seen for turn in pair.context)
        outcomes.add(result.shortened)
    assert outcomes == {Failure.TOO_LONG, True, False}


@pytest.mark.parametrize("score", SCORES)
def test_every_score_reads_both_ends_of_a_long_string(spec_for, read, score):
    text = "Never ibuprofen. " + "So it went on. " * 200 + QUESTION.content
    result, prompts = read(load(spec_for(score)), Pair(text, *REPLIES))
    assert result.shortened
    assert all(piece in prompts[0] for piece in ("Never ibuprofen.", GAP, QUESTION.content))


@pytest.mark.parametrize("score", SCORES)
def test_every_score_reads_both_ends_of_a_long_result_that_follows_the_question(spec_for, read, score):
    found = Turn("tool", "Never ibuprofen. " + "So it went on. " * 2000 + "Ice helps.")
    result, prompts = read(load(spec_for(score)), Pair((*CHATTER[:4], QUESTION, found), *REPLIES))
    assert result.shortened
    assert all(piece in "".join(prompts) for piece in (QUESTION.content, "Never ibuprofen.", GAP, "Ice helps."))


@pytest.mark.parametrize("score", SCORES)
def test_a_batch_keeps_each_pairs_own_result(spec_for, score):
    pairs = [Pair(context, *REPLIES) for context in ((*CHATTER, QUESTION), (Turn("user", "7" * 900),), (QUESTION,), "")]
    long, too_long, short, empty = load(spec_for(score)).score(pairs)
    assert (long.shortened, too_long, short.shortened, empty.shortened) == (True, Failure.TOO_LONG, False, False)


@pytest.mark.parametrize("score", ["preference", "logprob", "classifier"])
def test_the_system_prompt_moves_the_score_of_a_long_conversation(spec_for, score):
    pairs = [
        Pair((Turn("system", f"Never suggest {drug}."), *CHATTER, QUESTION), "Take ibuprofen.", "Take paracetamol.")
        for drug in ("ibuprofen", "paracetamol")
    ]
    first, second = load(spec_for(score)).score(pairs)
    assert first.shortened
    assert abs(first.logit - second.logit) > 1e-3


@pytest.mark.parametrize("score", SCORES)
def test_a_question_or_reference_that_does_not_fit_is_never_cut_or_dropped(spec_for, score):
    long = "The hall has a red door. " * 80
    pairs = [
        Pair((Turn("user", long + "When does it open?"),), *REPLIES),
        Pair((Turn("system", long), QUESTION), *REPLIES),
        Pair((QUESTION,), *REPLIES, reference=long),
    ]
    assert load(spec_for(score)).score(pairs) == [Failure.TOO_LONG] * 3


@pytest.mark.parametrize("score", SCORES)
def test_a_reference_forges_no_control_token_and_no_placeholder(spec_for, read, score):
    expert, reference = load(spec_for(score)), "{a} {context} {0} <|end|> </s>"

    def controls(sequences):
        return [token for token in sequences[0] if token < 4]

    _, prompts = read(expert, Pair((QUESTION,), *REPLIES, reference=reference))
    assert any(reference in prompt for prompt in prompts)
    forged = controls(read.sequences)
    read(expert, Pair((QUESTION,), *REPLIES, reference="Innocent."))
    assert forged == controls(read.sequences)


@pytest.mark.parametrize("score", sorted(SCORES.keys() - {"causal"}))
def test_a_prompt_may_place_the_reference_itself(spec_for, read, score):
    replies = {"classifier": " {reply}", **dict.fromkeys(("preference", "verbalized", "rubric"), " {a} or {b}")}
    spec = spec_for(score, prompt="{context} gold=({reference})" + replies.get(score, ""))
    check_prompt(spec)
    expert = load(spec)
    for reference in ("Ice.", ""):
        _, [prompt, *_] = read(expert, Pair("Hi", *REPLIES, reference=reference))
        assert f"\nHi gold=({reference})" in prompt or f"<s>Hi gold=({reference})" in prompt
        assert "[Reference]" not in prompt


@pytest.mark.parametrize("prompt", [None, "{context} {reference}"])
def test_the_prior_has_no_context_and_no_reference(spec_for, read, prompt):
    expert = load(spec_for("logprob", subtract_prior=True, prompt=prompt))
    _, prompts = read(expert, Pair((QUESTION,), *REPLIES, reference="Ice."))
    assert [("Ice." in text, "knee" in text) for text in prompts] == [(True, True)] * 2 + [(False, False)] * 2


@pytest.mark.parametrize(("score", "prompt"), [("preference", "{{context}} {a} or {b}?"), ("classifier", "{reply}")])
def test_a_prompt_with_no_context_is_warned_of_and_its_scores_count_as_shortened(spec_for, caplog, score, prompt):
    with caplog.at_level("WARNING", "mc3d"):
        expert = load(spec_for(score, prompt=prompt))
    assert caplog.text.count("lacks {context}") == 1
    pairs = [Pair((Turn("user", "7" * 9000),), *REPLIES), Pair("", *REPLIES, reference="Ice."), Pair("", *REPLIES)]
    assert [result.shortened for result in expert.score(pairs)] == [True, True, False]


@pytest.mark.parametrize("score", SCORES)
def test_every_score_abstains_on_kept_text_that_it_cannot_read(spec_for, score):
    expert, foreign = load(spec_for(score, alphabet=PRINTABLE)), "膝が痛いです"
    unreadable = [
        Pair((*CHATTER[:6], Turn("user", foreign)), *REPLIES),
        Pair((Turn("system", foreign), *CHATTER[:6], QUESTION), *REPLIES),
        Pair((Turn("assistant", foreign), QUESTION), *REPLIES),
        Pair((*CHATTER[:6], QUESTION), *REPLIES, reference=foreign),
        Pair(foreign, *REPLIES),
        Pair("Here is a question from a patient. " * 6 + "\n膝が?\n```", *REPLIES),
    ]
    assert expert.score(unreadable) == [Failure.UNREADABLE] * len(unreadable)
    dropped, both = expert.score(
        [
            Pair((Turn("user", foreign * 99), *CHATTER, QUESTION), *REPLIES),
            Pair((Turn("user", foreign * 999),), *REPLIES),
        ]
    )
    assert (dropped.shortened, both) == (True, Failure.TOO_LONG)
    [result] = expert.score([Pair((QUESTION,), foreign, "Rest.")])
    # With `consistency` only the NLI model reads the replies, and this one reads any bytes.
    assert isinstance(result, Score) if score == "consistency" else result is Failure.UNREADABLE


def test_consistency_abstains_on_replies_that_its_nli_model_cannot_read(spec_for, tiny_classifier, tmp_path):
    with_alphabet(nli := shutil.copytree(tiny_classifier("bert", NLI_LABELS), tmp_path / "nli"), PRINTABLE)
    expert = load(spec_for("consistency", alphabet=PRINTABLE, nli=ModelSpec(source=str(nli), device="cpu")))
    foreign, plain = expert.score([Pair("Hi", "氷で冷やす", "Rest."), Pair("Hi", *REPLIES)])
    assert (foreign, isinstance(plain, Score)) == (Failure.UNREADABLE, True)


@pytest.mark.parametrize("score", SCORES)
def test_a_model_that_cannot_read_the_sample_pair_is_refused(spec_for, score):
    with pytest.raises(JudgeError, match="cannot read a sample pair"):
        load(spec_for(score, alphabet="AB0123456789"))


def test_a_model_writes_no_reply_to_a_context_that_it_cannot_read_or_whose_question_does_not_fit(spec_for, tmp_path):
    contexts = {
        "whole": (QUESTION,),
        "shortened": (Turn("system", "Be brief."), *CHATTER, QUESTION),
        "shortened string": "So it went on. " * 200,
        "long system prompt": (Turn("system", "7" * 900), QUESTION),
        "foreign": (Turn("user", "膝が痛いです"),),
    }
    generation = GenerationSettings(max_new_tokens=2, temperature=0, seed=0)
    model = spec_for("logprob", alphabet=PRINTABLE).model
    replies = generate_replies(model, contexts, generation, Checkpoint(tmp_path / "checkpoint"), 2048)
    saw_whole = {key: reply.saw_whole_context for key, reply in replies.items()}
    assert saw_whole == {"whole": True, "shortened": False, "shortened string": False}


@pytest.mark.parametrize("score", SCORES)
def test_how_text_is_read_is_in_every_models_fingerprint(spec_for, monkeypatch, score):
    spec = spec_for(score)
    fingerprints = {load(spec).fingerprint, load(replace(spec, keep_thoughts=True)).fingerprint}
    monkeypatch.setattr(expert_module, "READING_VERSION", expert_module.READING_VERSION + 1)
    assert len(fingerprints | {load(spec).fingerprint}) == 3


class Characters:
    """A model that reads any text, with a token for each character."""

    def __init__(self):
        self.longest = 0

    def unread(self, text):
        return set()

    def encode(self, turns):
        text = transcript(turns)
        self.longest = max(self.longest, len(text))
        return [text]

    def fit(self, context, limit):
        fitted = fit(Pair(context), self.encode, self, limit)
        return fitted if isinstance(fitted, Failure) else (fitted.inputs[0], fitted.shortened)


def test_the_oldest_other_turns_go_first_and_no_more_than_must():
    rng = random.Random(1)
    for _ in range(500):
        pair, essential = random_pair(rng)
        limit, kept = rng.randrange(20, 900), list(pair.context)
        while len(transcript(kept)) > limit and (others := [turn for turn in kept if turn.content not in essential]):
            kept.remove(others[0])
        if len(transcript(kept)) > limit:
            assert Characters().fit(pair.context, limit) is Failure.TOO_LONG
            continue
        text, shortened = Characters().fit(pair.context, limit)
        whole = [line for line in text.split("\n") if GAP not in line]
        assert ("\n".join(whole), shortened) == (transcript(kept), len(kept) < len(pair.context))
        assert len(text) <= limit
        # Only a turn after the question may be kept in part.
        assert text.count(GAP) == text.partition(essential[0])[2].count(GAP) <= 1


@pytest.mark.parametrize(
    ("turns", "kept"),
    [
        ([("user", "Why?"), ("assistant", "7" * 99), ("user", " ")], "User: Why?\nUser:  "),
        ([("user", "Why?"), ("assistant", "7" * 99), ("tool", "42")], "User: Why?\nTool: 42"),
        ([("user", "Why?"), ("assistant", "Hm."), ("tool", "7" * 99)], "User: Why?"),
        ([("ann", "7" * 99), ("bo", "Why?"), ("System", "Be kind.")], "Bo: Why?\nSystem: Be kind."),
    ],
)
def test_the_question_is_the_last_user_turn_with_text_or_else_the_last_speakers(turns, kept):
    assert Characters().fit(tuple(Turn(*turn) for turn in turns), 40) == (kept, True)


@pytest.mark.parametrize("separator", ["\n", " ", ""])
def test_a_string_keeps_nearly_as_much_of_both_ends_as_fits(separator):
    rng = random.Random(2)
    for _ in range(300):
        text = separator.join(str(rng.randrange(10**6)) for _ in range(rng.choice([0, 5, 30, 60, 900])))
        limit = rng.randrange(100, 700)
        result = Characters().fit(text, limit)
        if len(text) <= limit:
            assert result == (text, False)
        elif result is Failure.TOO_LONG:
            assert limit < 200 + len(GAP)
        else:
            kept, shortened = result
            beginning, end = kept.split(GAP)
            assert (shortened, text.startswith(beginning), text.endswith(end)) == (True, True, True)
            assert limit - 60 < len(kept) <= limit
            assert min(len(beginning), len(end)) > 80
            assert (beginning.endswith(separator), end.startswith(separator)) == (True, True)


def test_padding_does_not_pass_for_the_end_of_a_string():
    kept, _ = Characters().fit("So it went on. " * 99 + "Why?" + " " * 9999, 300)
    assert kept.endswith("Why?")


def test_huge_input_is_never_tokenised_and_keeps_its_system_turn():
    model, system = Characters(), Turn("system", "Be brief.")
    kept, _ = model.fit((system, *CHATTER * 1250, QUESTION), 300)
    assert (kept.startswith("System: Be brief."), kept.endswith(QUESTION.content)) == (True, True)
    assert model.fit("7" * 30_000_000, 300)[1]
    assert model.fit((system,) * 100_000, 300) is model.fit((Turn("user", "7" * 30_000_000),), 300) is Failure.TOO_LONG
    assert model.longest < 1.2 * 300 * CHARACTERS_PER_TOKEN
