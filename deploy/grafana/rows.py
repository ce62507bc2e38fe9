"""What the dashboard shows: six questions, and the panels that answer each."""

import queries
from queries import Word, age, gauge, of_installation, of_stream, per_panel, rate, shared
from widgets import COUNT, SECONDS, SHARE, Widget, figure, graph, line, timeline

PANEL = "panel {{panel}}"
NO_LEADER, NOT_SCRAPED = "Not monitored", "Not scraped"
NO_SEGMENTS = "No segments, or not measured"
VALUE, BOUND, LIMIT = line("blue", width=2), line("light-blue", dashed=True), line("red")


def named(**metrics: str) -> dict[str, str]:
    """Return the query of each gauge, with its keyword as its legend."""
    return {f"{name}, {PANEL}": gauge(metric) for name, metric in metrics.items()}


def by_expert(metric: str) -> dict[str, str]:
    """Return the query of a gauge that has a series for each expert, with its legend."""
    return {"{{expert}}, " + PANEL: gauge(metric, "expert")}


def by_segment(metric: str, name: str = "") -> dict[str, str]:
    """Return the query of a gauge that has a series for each segment, with `name` in its legend."""
    return {", ".join(filter(None, ["{{segment}}", name, PANEL])): gauge(metric, "segment")}


def promise() -> list[Widget]:
    """Return the row that compares the measured risk with α."""
    interval = named(lower="mc3d_risk_lower", upper="mc3d_risk_upper")
    return [
        figure(
            "Promise",
            "The gravest thing that is wrong with the stream; `mc3d status` lists them all. **Red**: verdicts are above"
            " α, going by the risk's 95% confidence interval, or carry no promise. **Orange**: the promise is otherwise"
            " not in force. **Yellow**: it is in force, but something needs a look. **Consistent with α**: the interval"
            " includes α, which is usual when all is well. **Under α**: none of the interval is above α."
            " docs/dashboard.md explains each phrase.",
            {PANEL: queries.PROMISE},
            words=queries.PROMISE_WORDS,
            absent=NOT_SCRAPED,
            width=6,
        ),
        figure(
            "Risk",
            "The share of the newest labelled audits that got a wrong verdict. Deferred audits count as not wrong, and"
            " ties are left out. Under the guarantee `accepted_error`, only accepted audits count."
            " This estimate is above α about half of the time even when all is well.",
            {PANEL: gauge("mc3d_risk")},
            SHARE,
            width=3,
        ),
        figure(
            "95% interval",
            "The risk's 95% confidence interval, with each conversation treated as a cluster.",
            interval,
            SHARE,
            width=6,
        ),
        figure(
            "α",
            "The target that the risk must stay under, and the stream's `guarantee` setting.",
            {"{{guarantee}}, " + PANEL: queries.TARGET},
            SHARE,
            width=3,
            absent=NO_LEADER,
        ),
        figure(
            "Audits counted",
            "The number of labelled audits that the risk is measured on.",
            {PANEL: gauge("mc3d_risk_labels")},
            COUNT,
            width=3,
            absent=NO_LEADER,
        ),
        figure(
            "Newest audit",
            "How long ago the newest audit counted in the risk arrived. The risk says nothing about later traffic.",
            {PANEL: per_panel(age("mc3d_risk_newest_timestamp_seconds"))},
            SECONDS,
            width=3,
        ),
        graph(
            "Risk against α",
            "The promise is broken when the lower bound passes α. The risk is never recomputed under a later"
            " calibration, so it stays high after a change until newer audits have replaced the old.",
            named(risk="mc3d_risk") | interval | named(α="mc3d_risk_target"),
            SHARE,
            width=16,
            styles=(VALUE, BOUND, BOUND, LIMIT),
        ),
        graph(
            "Error among accepted pairs",
            "The share of accepted audits that got a wrong verdict, with its 95% interval. Only the guarantee"
            " `accepted_error` keeps this under α.",
            named(
                error="mc3d_accepted_error_ratio",
                lower="mc3d_accepted_error_lower_ratio",
                upper="mc3d_accepted_error_upper_ratio",
            ),
            SHARE,
            styles=(VALUE, BOUND, BOUND),
        ),
        timeline(
            "Promise over time",
            "What the first tile said. A gap means that no replica with that panel of experts was scraped.",
            {PANEL: queries.PROMISE},
            queries.PROMISE_WORDS,
            height=4,
            absent=NOT_SCRAPED,
        ),
        timeline(
            "State",
            "Verdicts carry the promise only while the stream is `calibrated` or `climbing`. The state does not say"
            " whether the promise is being kept.",
            {PANEL: queries.STATE},
            queries.STATE_WORDS,
            height=4,
            absent=NOT_SCRAPED,
        ),
    ]


def parts() -> list[Widget]:
    """Return the row on the risk of segments and models."""
    return [
        graph(
            "Risk by segment",
            "The risk of the panel's verdicts on each segment's audits, whether they were served or deferred. The"
            " setting `segments` names the segments.",
            named(α="mc3d_risk_target") | by_segment("mc3d_segment_risk"),
            SHARE,
            styles=(LIMIT,),
            absent=NO_LEADER,
        ),
        graph(
            "Segments' 95% intervals",
            "The interval of each segment's risk. A flag takes more than a lower end above α, because mc3d allows for"
            " the number of segments.",
            by_segment("mc3d_segment_risk_lower", "lower") | by_segment("mc3d_segment_risk_upper", "upper"),
            SHARE,
            absent=NO_SEGMENTS,
        ),
        graph(
            "Audits by segment",
            "The labelled audits that each segment's risk is measured on. None may mean that pairs lack the field.",
            by_segment("mc3d_segment_risk_labels"),
            COUNT,
            width=5,
            absent=NO_SEGMENTS,
        ),
        figure(
            "Models above α",
            "The models, and pairings of two, on whose pairs the audits show a risk above α. `mc3d status` names them.",
            {PANEL: gauge("mc3d_flagged_models")},
            COUNT,
            width=3,
            absent=NO_LEADER,
        ).height(8),
        timeline(
            "Segments",
            "**Deferred**: every pair of the segment goes to people, until its audits clear it. **Above α**: its"
            " verdicts were above α, and it is not deferred. **Not flagged** is no proof that it is under α: see its"
            " interval.",
            {"{{segment}}, " + PANEL: queries.SEGMENT_STANDING},
            queries.SEGMENT_WORDS,
            height=6,
            absent=NO_SEGMENTS,
        ),
    ]


def deferral() -> list[Widget]:
    """Return the row on how many pairs are deferred, and why."""
    newest = shared(of_stream("mc3d_deferral_ratio"))
    decisions, deferred = of_stream("mc3d_decisions_total"), of_stream("mc3d_decisions_total", 'verdict="defer"')
    return [
        figure(
            "Deferred",
            "The deferred share of the last `calibration.window` decisions, however long ago they were made.",
            {"Deferred": newest},
            SHARE,
        ).height(8),
        graph(
            "Deferred share",
            "The deferred share of the last `calibration.window` decisions, and of the decisions being made now. The"
            " second line has gaps while no pairs arrive.",
            {"newest decisions": newest, "being made": f"{rate(deferred)} / ({rate(decisions)} > 0)"},
            SHARE,
            width=10,
            styles=(VALUE, BOUND),
        ),
        graph(
            "Decisions a minute, by reason",
            "Summed over all scraped replicas. `confident` means A or B; every other reason is a deferral.",
            {"{{reason}}": f"60 * {rate(decisions, 'reason')}"},
            width=10,
            absent=NOT_SCRAPED,
        ),
    ]


def drift() -> list[Widget]:
    """Return the row on drift, warnings and each expert's behaviour."""
    return [
        graph(
            "Risk drift",
            "The evidence from audits that the risk has risen from α to 2α. When it passes the alarm line, the stream"
            " recalibrates.",
            named(drift="mc3d_risk_drift", alarm="mc3d_risk_drift_threshold"),
            styles=(VALUE, LIMIT),
        ),
        graph(
            "Ratio drift",
            "How far one expert has moved against the others since the baseline. It misses a change that moves"
            " all experts alike. When it passes the alarm line, the stream recalibrates.",
            named(drift="mc3d_drift", alarm="mc3d_drift_threshold"),
            styles=(VALUE, LIMIT),
        ),
        graph(
            "Warnings",
            "Signs of change that mc3d sees without labels. A warning raises the audit rate, and never changes a"
            " threshold. `mc3d status` names the expert or model.",
            {"{{kind}}, " + PANEL: gauge("mc3d_warning", "kind")},
            COUNT,
            absent=NO_LEADER,
        ),
        graph(
            "Error debt",
            "Wrong verdicts on audits beyond those that α allows. It grows under a change that is too slow for an"
            " alarm, and later calibrations pay it back. Below 0, it is a credit.",
            named(errors="mc3d_debt_errors"),
            width=12,
            styles=(VALUE,),
            absent="No debt is kept, or not monitored",
        ),
        graph(
            "Calibration level",
            "The level at which the active calibration was fitted, and the one that the debt sets for the next. Below"
            " α, more pairs are deferred.",
            named(active="mc3d_calibration_level", next="mc3d_debt_level", α="mc3d_risk_target"),
            SHARE,
            width=12,
            styles=(VALUE, BOUND, LIMIT),
        ),
        graph(
            "Experts' ratios",
            "The threshold that each expert would have alone on the current window, divided by the geometric mean over"
            " all experts. It shows which expert has moved.",
            by_expert("mc3d_expert_ratio"),
            width=6,
        ),
        graph(
            "Experts' thresholds",
            "What each expert's score must pass under the active calibration. An infinite threshold is not drawn.",
            {legend: f"{query} < Inf" for legend, query in by_expert("mc3d_expert_threshold").items()},
            width=6,
            absent="None is finite, or none is measured",
        ),
        graph(
            "Agreement with people",
            "How often each expert prefers the same reply as people, over the window's pairs on which it prefers one.",
            by_expert("mc3d_expert_agreement_ratio"),
            SHARE,
            width=6,
        ),
        graph(
            "Position bias",
            "How often each expert prefers reply A, minus how often people do, over the window's pairs on which the"
            " expert prefers a reply.",
            by_expert("mc3d_expert_position_bias"),
            SHARE,
            width=6,
        ),
        graph(
            "Gain from learning",
            "Acceptance with the learned expert's head, minus acceptance without a head. It is measured once for each"
            " head, on the labels of its first calibration, so it does not follow the traffic.",
            named(gain="mc3d_head_gain"),
            SHARE,
            width=12,
            styles=(VALUE,),
            absent="No head, or not monitored",
        ),
        graph(
            "Labels that teach",
            "The labels that taught the active head, and the labels in the window's span that cannot calibrate because"
            " their conversations went to teach it.",
            named(taught="mc3d_head_labels", excluded="mc3d_labels_taught"),
            COUNT,
            width=12,
            absent="No head, or not monitored",
        ),
    ]


def labels() -> list[Widget]:
    """Return the row on audits, labels and the review queue."""
    pending = of_stream("mc3d_labels_pending")
    oldest = f"{age('mc3d_labels_oldest_pending_timestamp_seconds')} or ({pending} == 0) - 1"
    return [
        figure(
            "Waiting",
            "Audits that wait for a label and have not expired. `mc3d audits` lists them.",
            {"Waiting": shared(pending)},
            COUNT,
            absent=NO_LEADER,
        ),
        figure(
            "Longest wait",
            "How long ago the oldest waiting audit arrived.",
            {"Longest wait": shared(oldest)},
            SECONDS,
            words={-1: Word("None waiting", "text")},
            absent=NO_LEADER,
        ),
        figure(
            "Usable labels",
            "Labels in the calibration window.",
            {PANEL: gauge("mc3d_labels_usable")},
            COUNT,
            width=5,
            absent=NO_LEADER,
        ),
        figure(
            "Chance of an audit",
            "The chance that the next pair is audited. It is higher before the first calibration and while a warning"
            " or an alarm boosts it, and 0 once the day's budget is spent.",
            {PANEL: gauge("mc3d_audit_probability")},
            SHARE,
            width=5,
            absent=NO_LEADER,
        ),
        figure(
            "Age of the calibration",
            "How long ago the active calibration was made. `mc3d history` shows what triggered it.",
            {PANEL: per_panel(age("mc3d_calibration_timestamp_seconds"))},
            SECONDS,
            width=6,
            absent="None, or not monitored",
        ),
        graph(
            "Audits and labels",
            "Audits that wait for a label; labels in the window; labels that wait for a new panel to score their pair.",
            {"waiting": shared(pending)} | named(usable="mc3d_labels_usable", rescoring="mc3d_labels_rescoring"),
            COUNT,
            absent=NO_LEADER,
        ),
        graph(
            "Audits labelled",
            "The share of the newest audits that have a label, for accepted and for deferred pairs. To keep the sample"
            " unbiased, mc3d uses both kinds at the lower of the two shares, so the lower line is what counts.",
            {"{{side}}, " + PANEL: gauge("mc3d_label_side_coverage_ratio", "side")},
            SHARE,
        ),
        graph(
            "Labels a minute",
            "All labels that are stored, usable or not, including imports, ties and corrections.",
            {"labels": f"60 * {rate(of_stream('mc3d_labels_total'))}"},
            absent=NOT_SCRAPED,
        ),
        graph(
            "Late labels",
            "Labels that do not count yet; the audits among them that people have put off, which they wait for; and"
            " audits in the window's span that expired with no label. Label the oldest audits first.",
            named(unsettled="mc3d_labels_unsettled", expired="mc3d_labels_expired")
            | {f"put off, {PANEL}": gauge("mc3d_labels_put_off")},
            COUNT,
            width=12,
            absent=NO_LEADER,
        ),
        graph(
            "Review queue",
            "Pairs that wait for a reviewer at `/review`, or for a ruling on a dispute.",
            {"{{kind}}": shared(of_stream("mc3d_review_backlog"), "kind")},
            COUNT,
            width=12,
            absent=NO_LEADER,
        ),
    ]


def health() -> list[Widget]:
    """Return the row on replicas, latency, failures and alerts."""
    up, buckets = of_installation("up"), of_stream("mc3d_decision_duration_seconds_bucket")
    depth, capacity = of_installation("mc3d_queue_depth"), of_installation("mc3d_queue_capacity")
    failures = {
        "store": of_stream("mc3d_store_failures_total"),
        "monitor": of_stream("mc3d_monitor_failures_total"),
        "recalibration": of_stream("mc3d_recalibration_failures_total"),
        "pairs refused": of_stream("mc3d_queue_rejections_total"),
    }

    def alerts(state: str) -> str:
        selector = of_installation("ALERTS", f'alertstate="{state}"', 'stream=~"$stream|"')
        return f"group by (alertname) ({selector})"

    return [
        figure(
            "Replicas",
            "`ready` counts the replicas that have loaded their models. `known` counts all that Prometheus knows of.",
            {
                "ready": f"count(group by (instance) ({of_installation('mc3d_leader')}) and on (instance) {up} == 1)"
                f" or 0 * count({up})",
                "known": f"count({up})",
            },
            COUNT,
            width=5,
            absent=NOT_SCRAPED,
        ),
        figure(
            "Last check",
            "How long ago the leader last checked the stream. After 15 minutes the dashboard hides its figures.",
            {PANEL: per_panel(queries.SINCE_CHECK, leader=queries.ANY_LEADER)},
            SECONDS,
            width=5,
            absent=NO_LEADER,
        ),
        figure(
            "Experts",
            "An expert is down if it hangs or fails on every pair, on any replica.",
            {"{{expert}}": f"min by (expert) ({of_stream('mc3d_expert_up')})"},
            words={0: Word("Down", "red"), 1: Word("Up", "green")},
            width=10,
            absent="Not scraped, or loading",
        ),
        figure(
            "Settings",
            "Whether any replica's last reload failed, leaving older settings in force.",
            {"Settings": f"max({of_installation('mc3d_settings_reload_failed')})"},
            words={0: Word("Loaded", "green"), 1: Word("Reload failed", "red")},
            absent=NOT_SCRAPED,
        ),
        graph(
            "Time to a decision",
            "From a pair's admission until its decision is committed. It is estimated from histogram buckets,"
            " the largest of which is 5 minutes.",
            {
                name: f"histogram_quantile({quantile}, {rate(buckets, 'le')}) >= 0"
                for name, quantile in {"median": 0.5, "95th percentile": 0.95}.items()
            },
            SECONDS,
            width=6,
            absent="No decisions seen",
        ),
        graph(
            "Queue",
            "How full each replica's queue is, with the pairs of all streams. One large batch can overfill it.",
            {"{{instance}}": f"sum by (instance) ({depth}) / max by (instance) ({capacity})"},
            SHARE,
            width=6,
            absent=NOT_SCRAPED,
        ),
        graph(
            "Failures a minute",
            "`store` counts failed reads and commits, for any stream. The other lines count this stream's failed checks"
            " and recalibrations, and its pairs that a full queue refused.",
            {name: f"60 * {rate(selector)}" for name, selector in failures.items()},
            width=6,
            absent=NOT_SCRAPED,
        ),
        graph(
            "Missing scores and shortened contexts a minute",
            "Pairs that an expert failed to score, or scored with part of the context left out to fit its length"
            " limit. Those in imports and rescoring count too.",
            {
                "{{expert}}, {{reason}}": f"60 * {rate(of_stream('mc3d_expert_failures_total'), 'expert, reason')}",
                "{{expert}}, shortened": f"60 * {rate(of_stream('mc3d_expert_shortened_total'), 'expert')}",
            },
            width=6,
            absent=NOT_SCRAPED,
        ),
        timeline(
            "Alerts",
            "The alerts for this stream and for the whole installation. Each has an entry in docs/runbook.md.",
            {"{{alertname}}": f"2 * {alerts('firing')} or {alerts('pending')}"},
            {1: Word("Pending", "yellow"), 2: Word("Firing", "red")},
            height=7,
            absent="None, or the rules are not loaded",
        ),
    ]


ROWS = {
    "Is the promise being kept?": promise,
    "Is any part of the traffic above α?": parts,
    "How much is deferred?": deferral,
    "Is anything drifting?": drift,
    "Are labels keeping up?": labels,
    "Is the service healthy?": health,
}
