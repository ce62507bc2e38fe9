import json
import random
from pathlib import Path

import pytest

from mc3d.cli.offline.causal import dialogues
from mc3d.files.contexts import read_contexts

from harness import text_pair, write_lines, write_settings

pytestmark = pytest.mark.slow

TOPICS = ("tea", "rain", "cats", "work")


def talks(n):
    """Return n conversations of three turns. Each turn holds the conversation's topic and its number."""
    return [
        {"group": f"g{i}", "context": "\n".join(f"{TOPICS[i % 4]} {word}" for word in (i, f"x{i}", f"y{i}"))}
        for i in range(n)
    ]


def replies_in(rows):
    return dialogues.replies_in(read_contexts(Path(write_lines("d.jsonl", rows))))


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Save a tiny, random RoBERTa that has a token for each topic and one for all other words. Return its folder."""
    import torch
    import transformers as hf
    from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

    folder, words = tmp_path_factory.mktemp("base"), ("<s>", "<pad>", "</s>", "other", *TOPICS)
    core = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    core.normalizer = normalizers.Replace(Regex(rf"(?<!\S)(?!(?:{'|'.join(TOPICS)})(?!\S))\S+"), "other")
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    hf.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>").save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    shape |= {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    config = hf.RobertaConfig(vocab_size=len(words), max_position_embeddings=66, initializer_range=0.2, **shape)
    hf.RobertaForMaskedLM(config).save_pretrained(folder)
    return folder


@pytest.fixture
def train(mc3d, base):
    def command(rows, out, *options, status=0):
        return mc3d("train-causal", write_lines("d.jsonl", rows), "--out", out, "--base", base, *options, status=status)

    return command


def test_trained_classifiers_prefer_the_reply_that_follows_from_the_context(mc3d, train):
    report = train(talks(200), "causal", "--epochs", 5, "--learning-rate", 0.005, "--json")
    assert (report["replies"], report["annotated"], report["held_out"]["alone"]["conversations"]) == (400, 0, 20)
    assert report["held_out"]["alone"]["accuracy"] > 0.75  # One stranger in four is on the same topic.
    assert report == json.loads(Path("causal/training.json").read_text())

    write_settings(experts=[{"name": "causal", "score": "causal", "model": "causal"}])
    rivals = [(topic, other) for topic in TOPICS for other in TOPICS if other != topic]
    pairs = [text_pair(f"{topic} yes", f"{other} yes", context=f"{topic} so\n{topic} then") for topic, other in rivals]
    odd = [text_pair("tea", "", context="tea " * 5000), text_pair(context=""), text_pair("tea " * 99)]
    *rows, long_turn, no_turn, long_reply = mc3d("score", write_lines("p.jsonl", pairs + odd), "--json")["pairs"]
    assert all(0 < row["scores"]["causal"] <= 1 for row in rows)
    assert ("scores" in long_turn, no_turn["scores"]) == (True, {"causal": 0})
    assert long_reply["abstentions"] == {"causal": "too_long"}


def test_the_seed_decides_the_weights_and_useless_ones_are_called_so(train):
    for out, seed in (("a", 0), ("b", 0), ("c", 1)):
        message = train(talks(12), out, "--epochs", 1, "--seed", seed, "--frozen-layers", 1).err
    a, b, c = (Path(out, "given", "model.safetensors").read_bytes() for out in "abc")
    assert a == b != c
    assert {path.stat().st_mode & 0o777 for path in (Path("a"), *Path("a").rglob("*"))} == {0o700, 0o600}
    assert "the turn just before the reply is taken as the cause" in message
    assert "not clearly better than chance" in message


def test_an_interruption_leaves_no_folder(train, monkeypatch):
    from mc3d.judges.runners.trainer import Trainee

    def save(self, folder, real=Trainee.save):
        real(self, folder)
        if folder.name == "given":
            raise KeyboardInterrupt

    monkeypatch.setattr(Trainee, "save", save)
    train(talks(12), "causal", "--epochs", 1, status=130)
    assert [path.name for path in Path().iterdir()] == ["d.jsonl"]


def test_the_classifiers_are_kept_if_their_folder_is_taken_meanwhile(train, monkeypatch):
    from mc3d.judges.runners.trainer import Trainee

    def save(self, folder, real=Trainee.save):
        real(self, folder)
        Path("causal/theirs").mkdir(parents=True, exist_ok=True)

    monkeypatch.setattr(Trainee, "save", save)
    message = train(talks(12), "causal", "--epochs", 1, status=1).err
    [kept] = Path().glob("causal.new-*")
    assert ((kept / "training.json").exists(), kept.name in message) == (True, True)
    assert [path.name for path in Path("causal").iterdir()] == ["theirs"]


def test_train_causal_says_what_is_wrong(mc3d, train, tiny):
    Path("old/alone").mkdir(parents=True)
    assert "is there already" in train(talks(12), "old", status=1).err
    assert "has 9 conversations" in train(talks(9), "new", status=1).err
    assert "three turns or more" in train([{"context": f"a{i}\nb{i}"} for i in range(12)], "new", status=1).err
    for fields, message in (
        ({"causes": ["tea"]}, "no `response`"),
        ({"response": "r", "causes": [1]}, "list of passages"),
    ):
        assert message in train([talks(1)[0] | fields], "new", status=1).err
    assert "not an encoder" in train(talks(12), "new", "--base", tiny("gpt2"), status=1).err
    assert "only 1 layers" in train(talks(12), "new", "--frozen-layers", 2, status=1).err
    write_settings(experts=[{"name": "causal", "score": "causal", "model": "old"}])
    assert "mc3d train-causal" in mc3d("score", write_lines("p.jsonl", [text_pair()]), status=1).err


def test_annotated_causes_replace_the_stand_in_and_a_pairs_replies_are_never_learned():
    context = "Ann: I lost my keys.\nBo: Oh no.\nAnn: Nice day, though."
    [reply], unmatched = replies_in([{"context": context, "response": "Bo: Look again.", "causes": ["my  keys", "?"]}])
    assert (reply.text, reply.causes, reply.annotated, unmatched) == ("Look again.", ("I lost my keys.",), True, 1)
    replies, _ = replies_in([text_pair(a, context=context, label="A") for a in ("one", "two")])
    assert [(reply.causes, reply.text) for reply in replies] == [
        (("I lost my keys.",), "Oh no."),
        (("Oh no.",), "Nice day, though."),
    ]


def test_a_corpus_gives_every_turn_and_neither_names_nor_a_system_prompt():
    def texts(row):
        return [(reply.history[-1], reply.text) for reply in replies_in([row])[0]]

    said = [("seeker", "One."), ("supporter", "Two."), ("seeker", "Three."), ("supporter", "Four.")]
    esconv = {"situation": "Counting.", "dialog": [{"speaker": speaker, "content": text} for speaker, text in said]}
    dream = [["Son: One.", "Mum: Two.", "Dad: Three.", "Mum: Four."], [{"question": "Who counts?"}], "1-1"]
    lines = {
        "system": "Count.",
        "tools": [{"name": "add"}],
        "context": "A: One.\nB: Two.\nA: Three.",
        "response": "Four.",
    }
    expected = [("One.", "Two."), ("Two.", "Three."), ("Three.", "Four.")]
    assert texts(esconv) == texts(lines) == expected
    Path("dream.json").write_text(json.dumps([dream]))
    replies, _ = dialogues.replies_in(read_contexts(Path("dream.json")))
    assert [(reply.history[-1], reply.text) for reply in replies] == expected


def test_no_turn_of_a_held_out_conversation_is_trained_on():
    cut_twice = [{"context": row["context"] + more} for row in talks(40) for more in ("", f"\nlast of {row['group']}")]
    turns_by_part = []
    for part in dialogues.split(replies_in(cut_twice)[0], seed=0):
        rng = random.Random(0)
        examples = [*dialogues.examples_alone(part, rng), *dialogues.examples_given(part, rng)]
        assert sum(example.depends for example in examples) * 2 == len(examples)
        turns_by_part.append({text for example in examples for text in example.question if text})
    assert ([len(turns) for turns in turns_by_part], turns_by_part[0] & turns_by_part[1]) == ([36 * 4, 4 * 4], set())


def test_roberta_itself_is_trained_and_scores(mc3d, hub):
    options = ("--base", hub("FacebookAI/roberta-base"), "--epochs", 1, "--frozen-layers", 11)
    mc3d("train-causal", write_lines("d.jsonl", talks(20)), "--out", "causal", *options)
    write_settings(experts=[{"name": "causal", "score": "causal", "model": "causal"}])
    pairs = [text_pair(a, b, context="tea so\ntea then") for a, b in (("tea yes", "rain"), ("rain", "tea yes"))]
    one, mirrored = (row["scores"]["causal"] for row in mc3d("score", write_lines("p.jsonl", pairs), "--json")["pairs"])
    assert one == pytest.approx(-mirrored, abs=1e-4)
    trained = json.loads(Path("causal/alone/config.json").read_text())
    assert (trained["model_type"], trained["num_hidden_layers"]) == ("roberta", 12)
