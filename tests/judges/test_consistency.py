"""The consistency score against a naive version, which makes every comparison in both directions, one at a time."""

from functools import cache

import pytest
import torch
import transformers as hf

from mc3d.judges.expert import Failure, JudgeError, Pair
from mc3d.judges.loader import load_experts
from mc3d.judges.specs import LocalSpec, ModelSpec

NLI_LABELS = ("contradiction", "neutral", "entailment")
AGREE = {
    "equivalent": lambda there, back: there == back == "entailment",
    "entailed": lambda there, back: "entailment" in (there, back),
    "compatible": lambda there, back: "contradiction" not in (there, back),
}


def spec(source, nli, **options):
    model, nli = (ModelSpec(source=name, device="cpu") for name in (source, nli))
    return LocalSpec(name="x", model=model, nli=nli, score="consistency", **{"max_new_tokens": 6} | options)


def with_samples(expert, pairs, monkeypatch):
    """Return the expert's scores for the pairs, and the samples that its model wrote for them."""
    generate, samples = expert.runner.generate, []

    def recording(draws, decoding):
        assert decoding.temperature == 0.7
        samples.extend(written := generate(draws, decoding))
        return written

    with monkeypatch.context() as patch:
        patch.setattr(expert.runner, "generate", recording)
        return [score.value for score in expert.score(pairs)], [sample.text for sample in samples]


def plain_share(nli, kind):
    tokenizer = hf.AutoTokenizer.from_pretrained(nli)
    model = hf.AutoModelForSequenceClassification.from_pretrained(nli, dtype=torch.float32).eval()

    @cache
    @torch.no_grad()
    def relation(premise, claim):
        return model.config.id2label[model(**tokenizer(premise, claim, return_tensors="pt")).logits.argmax().item()]

    def agree(x, y):
        return x == y or (bool(x and y) and AGREE[kind](relation(x, y), relation(y, x)))

    def share(reply, samples):
        clusters = []
        for sample in samples:
            if homes := [cluster for cluster in clusters if agree(cluster[0], sample)]:
                homes[0].append(sample)
            else:
                clusters.append([sample])
        return sum(len(cluster) for cluster in clusters if agree(cluster[0], reply)) / len(samples)

    return share


def test_real_models_favour_the_reply_that_says_what_the_samples_say(hub, monkeypatch):
    writer, nli = hub("HuggingFaceTB/SmolLM2-135M-Instruct"), hub("facebook/bart-large-mnli")
    pair = Pair("User: What is the capital of France?", "It is Rome.", "Paris is the capital of France.")
    [expert] = load_experts([spec(writer, nli, agreement="equivalent", chat_template=False, max_new_tokens=10)], 2048)
    [value], samples = with_samples(expert, [pair], monkeypatch)
    share = plain_share(nli, "equivalent")
    assert len(samples) == 5
    assert value == pytest.approx(share(pair.response_a, samples) - share(pair.response_b, samples))
    assert value < 0


@pytest.mark.parametrize("kind", AGREE)
def test_a_reply_scores_the_share_of_samples_in_clusters_that_agree_with_it(tiny, tiny_classifier, monkeypatch, kind):
    nli = tiny_classifier("bert", ("entailment", "contradiction", "neutral"), initializer_range=1.0)
    pairs = [Pair("Which is it?", f"Reply {n**5}.", "No" * n) for n in range(30)]
    values, samples = with_samples(
        load_experts([spec(tiny("llama"), nli, agreement=kind)], 2048)[0], pairs, monkeypatch
    )
    share = plain_share(nli, kind)
    assert len(samples) == 5  # Pairs of one context share them.
    assert values == pytest.approx([share(p.response_a, samples) - share(p.response_b, samples) for p in pairs])
    assert len(set(values)) > 1


def test_a_score_follows_from_the_seed_and_the_pair_alone(tiny, tiny_classifier):
    nli = tiny_classifier("bert", NLI_LABELS, initializer_range=1.0)
    first, other = load_experts([spec(tiny("llama"), nli, agreement="compatible", seed=seed) for seed in (0, 1)], 2048)
    [again] = load_experts([spec(tiny("llama"), nli, agreement="compatible")], 2048)
    pairs = [Pair(f"Question {n % 4}?", f"Reply {n**5}.", "No.") for n in range(6)]
    scores = first.score(pairs)
    assert scores == [again.score([pair])[0] for pair in pairs[::-1]][::-1] != other.score(pairs)
    mirrored = first.score([Pair(pair.context, pair.response_b, pair.response_a) for pair in pairs])
    assert [score.value for score in mirrored] == [-score.value for score in scores]


def test_a_reply_too_long_for_the_nli_model_spares_the_other_pairs_of_its_context(tiny, tiny_classifier):
    [expert] = load_experts([spec(tiny("llama"), tiny_classifier("bert", NLI_LABELS))], 2048)
    long, short = expert.score([Pair("Hi", "7" * 600, "No."), Pair("Hi", "Yes.", "No.")])
    assert (long, -1 <= short.value <= 1) == (Failure.TOO_LONG, True)


def test_a_classifier_that_is_no_nli_model_is_refused(tiny, tiny_classifier):
    with pytest.raises(JudgeError, match=r"the expert's nli_model, .* not an NLI model"):
        load_experts([spec(tiny("llama"), tiny_classifier("bert", ("bad", "good")))], 2048)
