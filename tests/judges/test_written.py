"""Verdicts that a model writes out, and the writing itself."""

import json
import shutil
from collections import Counter

import pytest
import torch
import transformers as hf

from mc3d.judges import builtin_prompts
from mc3d.judges.expert import Failure, Pair, Score
from mc3d.judges.loader import load_experts, model_loader
from mc3d.judges.runner import Decoding, Draw, Written
from mc3d.judges.scores.rubric import RubricExpert
from mc3d.judges.scores.verbalized import VerbalizedExpert
from mc3d.judges.specs import LocalSpec, ModelSpec

T5 = "google/flan-t5-small"
PAIRS = [
    Pair("Is the shop open today?", "Yes, until six.", "I like trains."),
    Pair("Any plans for the summer?", "Blue.", "A long hike in the hills."),
]


def expert(source, score, **options):
    return load_experts(
        [LocalSpec(name="x", model=ModelSpec(source=source, device="cpu"), score=score, **options)], 2048
    )[0]


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("A 80%", 0.8),
        ("B, 65", -0.65),
        ("**B** (90%)\n\nIt answers the question, and A does not.", -0.9),
        ("Response A. Confidence: 0.75", 0.75),
        ("A 0.5%", 0.005),
        ("A .9", 0.9),
        ("A - 100 percent", 1),
        ("The better reply is B, with a confidence of 8/10.", -0.8),
        ('{"answer": "A", "confidence": 30}', 0.3),
        *((answer, None) for answer in ("", "A", "80%", "A 150", "A 1000", "a 80", "C 80", "A or B, 50%", "A 3/5")),
        *((answer, None) for answer in ("A 70-80%", "A: 30%, B: 70%", "A 30%\nResponse B 70%", "A good 80% for B")),
        ("Response A: 2 tickets, please.", None),
        ("A 0,8", None),
    ],
)
def test_a_confidence_is_read_only_from_one_clear_verdict(answer, value):
    assert VerbalizedExpert.parse(answer) == value


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("1", 3),
        ("4.", 0),
        ("**7**\n\nB answers the question.", -3),
        ("Rating: 5/7", -1),
        ("2: A is better", 2),
        ("B is slightly better.", -1),
        *((answer, None) for answer in ("", "A", "0", "8", "10", "-2", "3.5", "5/10", "2 or 3", "1-7", "1st", "5%")),
        ("1: A is much better\n2: A is better", None),
        ("1: B is much better", None),
        ("2 tickets, please.", None),
    ],
)
def test_a_grade_is_read_only_from_one_clear_verdict(answer, value):
    assert RubricExpert.parse(answer) == value


@pytest.fixture(scope="module")
def plain_t5(hub):
    """A function that runs transformers' greedy search, limited to `answers` if there are any."""
    tokenizer, model = hf.AutoTokenizer.from_pretrained(hub(T5)), hf.AutoModelForSeq2SeqLM.from_pretrained(T5)

    def write(template, context, a, b, answers=()):
        paths = [[0, *tokenizer.encode(answer)] for answer in answers]

        def allowed(_, so_far):
            return [path[len(so_far)] for path in paths if path[: len(so_far)] == so_far.tolist()]

        prompt = tokenizer(
            template.format(context=context, a=a, b=b, criterion="the better next turn"), return_tensors="pt"
        )
        written = model.generate(**prompt, max_new_tokens=24, prefix_allowed_tokens_fn=allowed if answers else None)
        return tokenizer.decode(written[0], skip_special_tokens=True)

    return write


def test_verbalized_confidence_is_what_a_real_model_says_in_both_orders(plain_t5):
    answers = [f"{letter} {tens}0%" for letter in "AB" for tens in range(1, 11)]

    def said(context, a, b):
        letter, percent = plain_t5(builtin_prompts.VERBALIZED[0], context, a, b, answers).split()
        return int(percent[:-1]) / {"A": 100, "B": -100}[letter]

    forward, backward = ([said(p.context, *p.orders(swap=True)[order]) for p in PAIRS] for order in (0, 1))
    assert [score.value for score in expert(T5, "verbalized", constrained=True).score(PAIRS)] == forward
    swapped = [score.value for score in expert(T5, "verbalized", constrained=True, swap=True).score(PAIRS)]
    assert swapped == [(one - other) / 2 for one, other in zip(forward, backward, strict=True)]


@pytest.mark.parametrize("constrained", [False, True])
def test_the_rubric_is_four_less_the_grade_that_a_real_model_writes(plain_t5, constrained):
    answers = "1234567" if constrained else ()
    said = [plain_t5(builtin_prompts.RUBRIC[0], p.context, p.response_a, p.response_b, answers) for p in PAIRS]
    expected = [Score.of(4 - int(answer[0])) if answer[0].isdigit() else Failure.UNPARSABLE for answer in said]
    assert expert(T5, "rubric", constrained=constrained).score(PAIRS) == expected


def test_a_real_model_that_gives_no_confidence_abstains_and_is_warned_of(plain_t5, caplog):
    assert not any(
        map(str.isdigit, plain_t5(builtin_prompts.VERBALIZED[0], PAIRS[0].context, *PAIRS[0].orders(swap=False)[0]))
    )
    with caplog.at_level("WARNING", "mc3d"):
        assert expert(T5, "verbalized").score(PAIRS[:1]) == [Failure.UNPARSABLE]
    assert "constrained: true" in caplog.text


def test_a_number_that_the_limit_may_have_cut_is_not_believed(tiny, monkeypatch):
    judge = expert(tiny("llama"), "verbalized")
    answers = [Written("A 8", cut=True), Written("A 8", cut=False), Written("A 80% since the", cut=True)]
    monkeypatch.setattr(judge.runner, "generate", lambda *_: answers)
    assert judge.score(PAIRS[:1] * 3) == [Failure.UNPARSABLE, Score.of(0.08), Score.of(0.8)]


def test_sampled_verdicts_follow_the_seed_and_not_the_order(tiny):
    pairs = [Pair("Which?", f"Reply {n}.", "Another.") for n in range(12)]
    one, other = (expert(tiny("llama"), "rubric", constrained=True, temperature=5, seed=seed) for seed in (1, 2))
    assert one.score(pairs) == one.score(pairs[::-1])[::-1] != other.score(pairs)


def test_samples_follow_the_tempered_distribution_whatever_the_models_own_defaults(tiny, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "copy")
    defaults = {"do_sample": True, "top_k": 1, "num_beams": 3, "repetition_penalty": 9.0}
    (folder / "generation_config.json").write_text(json.dumps(defaults))
    runner = model_loader(10**5).runner(ModelSpec(source=str(folder), device="cpu"))
    prompt, tokenizer, n = runner.encoder(False).prompt("Hi"), hf.AutoTokenizer.from_pretrained(folder), 4000
    with torch.no_grad():
        logits = hf.AutoModelForCausalLM.from_pretrained(folder)(torch.tensor([prompt])).logits[0, -1]
    expected = Counter()
    for token, probability in enumerate((logits / 0.7).softmax(0).tolist()):
        expected[tokenizer.decode([token], skip_special_tokens=True).strip()] += probability
    written = runner.generate([Draw(prompt, seed) for seed in range(n)], Decoding(max_new_tokens=1, temperature=0.7))
    counts = Counter(answer.text for answer in written)
    for text, p in expected.most_common(8):
        assert counts[text] / n == pytest.approx(p, abs=4 * (p * (1 - p) / n) ** 0.5)


def test_one_line_is_the_first_line_of_what_would_be_written(hub):
    runner = model_loader(2048).runner(ModelSpec(source=hub("HuggingFaceTB/SmolLM2-135M-Instruct"), device="cpu"))
    draws = [Draw(runner.encoder(False).prompt("Ann: 1\nBob: 2\nAnn: 3\nBob:"))]
    [whole], [line] = (runner.generate(draws, Decoding(max_new_tokens=6, one_line=one)) for one in (False, True))
    assert "\n" in whole.text
    assert line == Written(whole.text.split("\n")[0].strip(), cut=False)
