"""The risk of a cold start's first calibration, with every pair audited and with one pair of each conversation.

python benchmarks/first_calibration.py FILE [--strategy pooled] [--pairs-per-day 1000]...

Each run replays the file's conversations in a random order until the stream calibrates. The risk is that of the
calibration on all the conversations that had not begun by then.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from mc3d.cli.offline.calibrate import choose_experts
from mc3d.cli.offline.replay.logs import log_of
from mc3d.config.settings import StreamSettings
from mc3d.crc.rule import verdicts_of
from mc3d.daemon.policies import audit_terms, policy_for
from mc3d.files.pairs import read_pairs
from mc3d.monitor.audits import DAY
from mc3d.monitor.replay import Log, Replay, Reviewers
from mc3d.monitor.sample import resampling_units

SINGLE_PAIRS, BATCH = 150, 25
"""The first pairs come one to a request, which is the hard case. The rest come in batches, to save time."""


def first_calibration(log: Log, replay: Replay, *, spread: bool) -> tuple[float, float, int, int]:
    """Return the first calibration's risk and acceptance, the conversations behind it, and the pairs that it took."""
    while replay.rule is None:
        replay.mode = replace(replay.mode, demand=replay.mode.demand._replace(one_per_conversation=spread))
        replay.advance(replay.done + (1 if replay.done < SINGLE_PAIRS else BATCH))
        if np.count_nonzero(log.side[: replay.done][replay.history.audited[: replay.done]]) >= replay.policy.minimum:
            replay.check(log.arrived_at[replay.done - 1])
    later = log.take(~np.isin(log.group, log.group[: replay.done]) & (log.side != 0))
    verdict = verdicts_of(replay.rule, replay.policy.experts, later)
    conversations = len(np.unique(replay.window.usable.group))
    return np.mean(verdict == -later.side), np.mean(verdict != 0), conversations, replay.done


def main() -> None:
    """Print the means over many runs, for each pace."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--strategy", default="pooled")
    parser.add_argument("--pairs-per-day", type=int, action="append")
    parser.add_argument("--runs", type=int, default=800)
    options = parser.parse_args()
    rows = read_pairs(options.file)
    experts, settings = choose_experts(rows, None), StreamSettings(strategy=options.strategy)
    whole, policy = log_of(rows, experts, None, 1, {}), policy_for(settings, experts)
    conversation = resampling_units(whole.group)
    print("| audits | risk | runs above 0.15 | acceptance | conversations | pairs |\n" + "| --- " * 6 + "|")
    for pace in [None, *(options.pairs_per_day or [20_000])]:
        results = []
        for seed in range(options.runs):
            order = np.random.default_rng([seed, 1]).random(conversation.max() + 1)[conversation].argsort(kind="stable")
            log = replace(whole.take(order), arrived_at=np.arange(len(whole)) * DAY / (pace or 1000))
            replay = Replay(log, policy, audit_terms(settings), Reviewers(), seed, warns=False)
            results.append(first_calibration(log, replay, spread=pace is not None))
        risk, acceptance, conversations, pairs = np.transpose(results)
        name = f"spread, {pace:,} pairs a day" if pace else "every pair"
        print(
            f"| {name} | {risk.mean():.3f} ± {risk.std(ddof=1) / len(risk) ** 0.5:.3f} | {np.mean(risk > 0.15):.0%} "
            f"| {acceptance.mean():.3f} | {conversations.mean():.0f} | {pairs.mean():,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
