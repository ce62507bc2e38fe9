"""Two files of replies give the same pairs, however each was written."""

from pathlib import Path

import pytest

from mc3d.daemon.records.errors import Problem
from mc3d.files.runs import join_runs
from mc3d.files.source import Source

from harness import write_lines

OLD = [{"id": "q1", "prompt": "Two and two?", "response": "007"}, {"id": "q2", "prompt": "Why?", "response": "Hm."}]
NEW = [{"id": "q2", "prompt": "Why?", "response": ""}, {"id": "q1", "prompt": "Two and two?", "response": "4"}]
JOINED = {"Two and two?": {"v1": "007", "v2": "4"}, "Why?": {"v1": "Hm.", "v2": ""}}


def joined(old, new, **options):
    paths = []
    for name, run in (("old", old), ("new", new)):
        paths.append(Path(f"{name}.csv" if isinstance(run, str) else write_lines(f"{name}.jsonl", run)))
        if isinstance(run, str):
            paths[-1].write_text(run)
    return [row.pair for row in join_runs(*(Source(path, **options) for path in paths), "v1", "v2", None).pairs]


def replies(pairs):
    shown = [(pair, pair.shown()) for pair in pairs]
    return {
        text.context if isinstance(text.context, str) else text.context[-1].content: {
            pair.model_a: text.response_a,
            pair.model_b: text.response_b,
        }
        for pair, text in shown
    }


def chat(system, question, reply):
    said = {"system": system, "user": question, "assistant": reply}
    return {"messages": [{"role": role, "content": text} for role, text in said.items()]}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, NEW),
        (OLD, [row | {"id": f"run 2 {row['id']}"} for row in NEW]),
        (OLD, [{"id": "q1", "output": "4"}, {"id": "q2", "output": None}]),
        (
            "Prompt;Actual Output\nTwo and two?;007\n;\nWhy?;Hm.\n",
            "ID,question,Prediction\n1,Why?,\n2,Two and two?,4\n",
        ),
        (OLD, [chat("Be brief.", "Why? ", ""), chat("Be brief.", "Two and two?", "4")]),
    ],
    ids=["by id", "ids of each run's own", "context in one file", "sheets", "chat logs"],
)
def test_runs_are_joined_by_id_or_else_by_context(old, new):
    assert replies(joined(old, new)) == JOINED


def test_what_differs_between_the_runs_is_shown_to_nobody():
    old = [chat("Be brief.", "Why?", "Hm.") | {"model": "v1", "topic": "tax", "reference": "Old documents"}]
    new = [chat("Be kind.", "Why?", "So.") | {"model": "v2", "topic": "tax", "reference": "New documents"}]
    [pair] = joined(old, new)
    assert ([turn.role for turn in pair.context], pair.metadata) == (["user"], {"topic": "tax"})
    [pair] = joined(old, [old[0] | chat("Be brief.", "Why?", "So.") | {"model": "v2"}])
    assert ([turn.role for turn in pair.context], pair.reference) == (["system", "user"], "Old documents")


def test_each_model_is_reply_a_about_half_the_time_and_repeated_contexts_are_matched_in_order():
    old, new = ([{"prompt": f"Q{n // 2}", "response": f"{name} {n}"} for n in range(200)] for name in ("old", "new"))
    pairs = joined(old, new)
    assert 80 < sum(pair.model_a == "v1" for pair in pairs) < 120
    assert all(pair.response_a.split()[1] == pair.response_b.split()[1] for pair in pairs)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ([NEW[0] | {"id": "q1"}], "row 1: its id, q1, has another context in old.jsonl"),
        ([NEW[0], NEW[0]], "row 2: row 1 has the same id"),
        ([NEW[0], NEW[1] | {"id": None}], "row 2: it has no id"),
        ([{"prompt": "Other?", "response": "No."}], "no id and no context in common"),
        ([NEW[0] | {"output": "So."}], "may have its replies in response, output"),
        ([{"prompt": "Why?", "answer": "Gold", "text": "So."}], "row 1: it has no `response`"),
        ([{"prompt": "Why?", "response_a": "So.", "response_b": "No."}], "holds pairs"),
        ([NEW[0] | {"model": "V1"}], "wrong order for v1"),
    ],
)
def test_runs_that_cannot_be_joined_safely_are_refused(new, message):
    with pytest.raises(Problem, match=message):
        joined(OLD, new)


def test_ids_that_mean_nothing_can_be_set_aside():
    renumbered = [NEW[0] | {"id": "q1"}, NEW[1] | {"id": "q2"}]
    assert replies(joined(OLD, renumbered, metadata=["id"])) == JOINED


def test_models_are_named_by_their_runs_and_accents_match_however_they_are_encoded():
    runs = [
        Source(Path(write_lines(f"{number}.jsonl", [{"instruction": word, "output": name, "generator": name}])))
        for number, (name, word) in enumerate([("llama-2", "caf\u00e9"), ("llama-3", "cafe\u0301")])
    ]
    pairs, *names = join_runs(*runs, None, None, None)
    assert (len(pairs), names) == (1, ["llama-2", "llama-3"])
