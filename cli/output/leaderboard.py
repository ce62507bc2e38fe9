"""Printing the leaderboard."""

from itertools import groupby

from mc3d.cli.output.console import percent, print_table, say, with_interval
from mc3d.daemon.records.leaderboard import Interval, Leaderboard, ModelRecord

MOST_PAIRINGS = 50


def print_leaderboard(board: Leaderboard) -> None:
    """Print each league's table, the head-to-head rates, and what was left out."""
    if board.models:
        _print_leagues(board)
        _print_head_to_head(board)
        say(f"{board.pairs:,} pairs since {board.since:%Y-%m-%d %H:%M} UTC, and {board.labels:,} labels.")
        say(
            "A rating is the win rate that a model would have if it met all others in its table equally often. "
            "A tie is half a win."
        )
        if board.unlabelled_audits:
            say(
                f"Audits with no label: {board.unlabelled_audits:,}. The rates hold only if people did not pick which "
                "to label. `mc3d compare` does not rest on that."
            )
        if board.left_out:
            say(f"{board.left_out} more pairs were left out, because too few audits from their time have a label.")
    elif board.left_out:
        say(f"Too few of the audits among the {board.left_out} pairs have a label. Label them, accepted ones too.")
    else:
        say(f"No decided pair of stream {board.stream} names two models, in model_a and model_b.")
    if left_out := board.labels_left_out.in_words():
        say(left_out)


def _print_leagues(board: Leaderboard) -> None:
    if board.leagues > 1:
        say(f"No labelled pairs connect these {board.leagues} leagues, so their models cannot be ranked together.\n")
    for league, records in groupby(board.models, key=lambda record: record.league):
        if league is None:
            say("Not ranked, for lack of labels:")
        elif board.leagues > 1:
            say(f"League {league}:")
        header = ["", "model", "rating (95%)", "against those it met (95%)", "panel alone", "pairs", "labels"]
        print_table(header, list(map(_cells, records)))
        say()


def _cells(record: ModelRecord) -> list[str]:
    rates = [_rate(record.rating) if record.rating else "", _rate(record.win_rate), percent(record.panel_alone)]
    return [str(record.rank or ""), record.model, *rates, str(record.pairs), str(record.labels)]


def _print_head_to_head(board: Leaderboard) -> None:
    known = [row for row in board.head_to_head if row.win_rate]
    if rows := [[row.model, row.opponent, _rate(row.win_rate), str(row.pairs), str(row.labels)] for row in known]:
        print_table(["model", "against", "win rate (95%)", "pairs", "labels"], rows[:MOST_PAIRINGS])
        say(f"--json has {len(rows) - MOST_PAIRINGS} more.\n" if len(rows) > MOST_PAIRINGS else "")


def _rate(rate: Interval | None) -> str:
    return with_interval(rate.estimate, rate.lower, rate.upper) if rate else "too few labels"
