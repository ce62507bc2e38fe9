"""A world in which a head has something to learn: as columns, and as text for a stand-in `learned` expert."""

import itertools
import json
from dataclasses import replace

import numpy as np

from mc3d.crc.heads import Featured
from mc3d.crc.scored import numbers_for
from mc3d.judges.expert import Failure, Features, Score
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.learning_replay import Learning, LearningReplay
from mc3d.monitor.operations import mark_change
from mc3d.monitor.replay import Log, Reviewers
from mc3d.monitor.sample import NO_MODEL

from harness import eventually
from panels import POLICY

WIDTH = 42
"""The features of a reply. People go by the first few, and the last but one is the untaught score."""
EXPERTS = [{"name": "pupil", "model": "stand-in", "score": "learned"}, {"name": "other", "model": "stand-in"}]
PAIRINGS = np.array(list(itertools.combinations(range(4), 2)))


def world(rng, conversations, *, taste=0, skill=0.0, others=1, signal=1.0):
    """Return six labelled pairs for each conversation, among four replies. The learned expert's column is first.

    People go by four features from `taste` on, as strongly as `signal` says. `skill` is how well the others see the
    truth: at 0 they guess.
    """
    replies = rng.normal(size=(conversations, 4, WIDTH))
    quality = signal * replies[:, :, taste : taste + 4].sum(axis=2) + 0.6 * rng.normal(size=(conversations, 4))
    first, second = rng.permuted(np.tile(PAIRINGS, (conversations, 1)), axis=1).T
    talk = np.repeat(np.arange(conversations), len(PAIRINGS))
    features, lead = replies[talk, first] - replies[talk, second], quality[talk, first] - quality[talk, second]
    scores = np.column_stack([features[:, -2], skill * lead[:, None] + rng.normal(size=(len(talk), others))])
    names = rng.integers(2**62, size=conversations)
    return Featured(
        scores=scores,
        logits=scores,
        key=rng.integers(2**62, size=len(talk)),
        group=numbers_for(map(str, names))[talk],
        side=np.sign(lead),
        features=features.astype(np.float32),
    )


def as_text(pairs):
    """Return a world's pairs as a request holds them. Reply A spells out what the stand-ins read in the pair."""
    return [
        {
            "id": f"pair-{key}",
            "group": f"talk-{group}",
            "context": "Hello?",
            "response_a": json.dumps({"features": features, "other": scores[1]}),
            "response_b": "",
            "label": "A" if side > 0 else "B",
        }
        for key, group, features, scores, side in zip(
            *(column.tolist() for column in (pairs.key, pairs.group, pairs.features, pairs.scores, pairs.side)),
            strict=True,
        )
    ]


class Pupil:
    """A stand-in for a `learned` expert. It abstains where reply B is "long"."""

    name = fingerprint = "pupil"
    device = "cpu"

    def __init__(self):
        self.pairs_read = 0

    def score(self, pairs):
        self.pairs_read += len(pairs)
        rows = [np.array(json.loads(pair.response_a)["features"], "<f4") for pair in pairs]
        return [
            Failure.TOO_LONG
            if pair.response_b == "long"
            else Features(float(row[-2]), float(row[-2]), difference=row.tobytes())
            for pair, row in zip(pairs, rows, strict=True)
        ]


class Other:
    """A stand-in for a judge beside the learned one."""

    name = fingerprint = "other"
    device = "cpu"

    def score(self, pairs):
        return [Score.of(json.loads(pair.response_a)["other"]) for pair in pairs]


def start_learning(start, **settings):
    """Start a daemon with the two stand-ins."""
    return start([Pupil(), Other()], **{"experts": EXPERTS} | settings)


def taught(api):
    """Check the stream, wait for any teaching that is due, and return the active calibration."""
    api.check()
    eventually(lambda: api.service.teacher.idle)
    return api.status()["calibration"]


def serve(api, pairs, batch=120):
    """Send pairs in batches, label the audits and deferrals, and let the daemon learn. Return the decisions."""
    decisions = []
    for first in range(0, len(pairs), batch):
        sent = pairs[first : first + batch]
        decisions += (new := api.judge(sent))
        api.label([pair for pair, decision in zip(sent, new, strict=True) if decision["needs_label"]])
        taught(api)
    return decisions


def figures(pairs, decisions):
    """Return the acceptance and the risk of decisions."""
    verdicts = [(each["verdict"], pair["label"]) for pair, each in zip(pairs, decisions, strict=True)]
    accepted = [verdict != "defer" for verdict, _ in verdicts]
    return np.mean(accepted), np.mean([verdict not in ("defer", label) for verdict, label in verdicts])


def replayed(pairs, seed, policy=POLICY, audit_rate=0.05, seconds_apart=30.0, change_marked_at=None):
    """Replay pairs from an empty start, with audits and deferrals labelled at once, and return the finished replay."""
    count, names = len(pairs), ("pupil", *map(str, range(1, pairs.scores.shape[1])))
    columns = {name: getattr(pairs, name) for name in ("scores", "logits", "key", "group", "side")}
    times, models = 1e9 + seconds_apart * np.arange(count), np.full((count, 2), NO_MODEL)
    log = Log(**columns, arrived_at=times, models=models, segments=np.zeros((count, 0), bool))
    learning, audits = Learning(learner="pupil", features=pairs.features), AuditTerms(rate=audit_rate, boost=4)
    replay = LearningReplay(log, learning, replace(policy, experts=names), audits, Reviewers(), seed)
    if change_marked_at:
        while replay.done < change_marked_at:
            replay.advance(min(replay.done + 30, change_marked_at))
            replay.check(now := times[replay.done - 1])
        replay.state = mark_change(replay.window, replay.state, None, now)
        replay.check(now)
    replay.run(check_every=30 * seconds_apart)
    return replay


def served(replay, pairs=slice(None)):
    """Return the acceptance in a part of a replay, and its risk, which leaves out ties."""
    verdict, side = replay.history.verdict[pairs], replay.log.side[pairs]
    return np.mean(verdict != 0), np.mean((verdict == -side)[side != 0])
