"""The dashboard, as code. `make docs` writes it to dashboards/deadpan.json."""

from typing import NamedTuple

from grafana_foundation_sdk.builders import dashboard, prometheus, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, DataSourceRef

_SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
_GRID_WIDTH = 24
_LIVE_HOSTILITY = 'hostility_count{source="live"}'
_MILD_HOSTILITY = 'hostility_bucket{source="live", le="0.5"}'


class Panel(NamedTuple):
    title: str
    unit: str
    description: str
    queries: dict[str, str]
    """By legend."""


def _rate(series: str, by: str = "", window: str = "$__rate_interval") -> str:
    return f"sum{f' by ({by}) ' if by else ''}(rate(deadpan_{series}[{window}]))"


def _by_host(query: str) -> str:
    """`query` for each platform that has many hosts. `{}` stands for its metrics' prefix."""
    return " or ".join(query.format(f"deadpan_{name}") for name in ("lemmy", "discourse"))


def _quantiles(series: str) -> dict[str, str]:
    return {
        name: f"histogram_quantile({share}, {_rate(series, 'le', '10m')})"
        for name, share in (("median", 0.5), ("99th percentile", 0.99))
    }


ROWS = {
    "Are comments arriving?": [
        Panel(
            "Comments a second",
            "short",
            "Read from each platform, and handled by the workers.",
            {
                "from Reddit": _rate("reddit_comments_total"),
                "from {{host}}": _by_host(
                    "sum by (host) (rate({}_comments_total[$__rate_interval]))"
                ),
                "handled, {{source}}": _rate("comments_total", "source"),
            },
        ),
        Panel(
            "Since the last poll",
            "s",
            "A few seconds when all is well. Empty if something else feeds the topic.",
            {
                "Reddit": "time() - (max(deadpan_reddit_last_poll_timestamp_seconds) > 0)",
                "{{host}}": _by_host("time() - max by (host) ({}_last_poll_timestamp_seconds)"),
            },
        ),
        Panel(
            "What was kept from us",
            "short",
            "Polls in the last hour that may have missed comments, and closed communities.",
            {
                "suspected gaps": "sum(increase(deadpan_reddit_gaps_total[1h]))",
                "closed subreddits": "sum(deadpan_reddit_unreadable)",
                "gaps on {{host}}": _by_host("sum by (host) (increase({}_gaps_total[1h]))"),
                "closed on {{host}}": _by_host("sum by (host) ({}_unreadable)"),
            },
        ),
    ],
    "Are we keeping up?": [
        Panel(
            "Unread comments",
            "short",
            "Live lag should stay near zero, even beside a backfill. A gap means unknown.",
            {"{{source}}": "sum by (source) (deadpan_consumer_lag)"},
        ),
        Panel(
            "From comment to flag",
            "s",
            "From when a live comment was written, so it includes the wait for a poll.",
            _quantiles("flag_delay_seconds_bucket"),
        ),
        Panel(
            "Processes scoring",
            "short",
            "By model and device.",
            {"{{model}} on {{device}}": "sum by (model, device) (deadpan_model_info)"},
        ),
    ],
    "Are the flags sane?": [
        Panel(
            "Share of live comments flagged",
            "percentunit",
            "By score, or only because the author wrote /s.",
            {
                "{{cause}}": _rate('flags_total{source="live"}', "cause", "1h")
                + " / on () group_left "
                + _rate('score_count{source="live"}', window="1h")
            },
        ),
        Panel(
            "Live scores",
            "none",
            "A shift here, with no new model, means that the comments have changed.",
            _quantiles('score_bucket{source="live"}'),
        ),
        Panel(
            "Live recall",
            "percentunit",
            "Of the last day's comments marked /s, the share that the score alone would flag.",
            {
                "recall": _rate('marked_comments_total{source="live", caught="true"}', window="1d")
                + " / "
                + _rate('marked_comments_total{source="live"}', window="1d")
            },
        ),
        Panel(
            "Precision",
            "percentunit",
            "Of the stored flags that moderators judged on the page, the share that were right.",
            {
                "precision": 'max(deadpan_feedback_flags{right="true"})'
                " / sum(max by (right) (deadpan_feedback_flags))"
            },
        ),
    ],
    "Is it getting personal?": [
        Panel(
            "Hostile live comments",
            "percentunit",
            "The share with a hostility over 0.5. It is 0 for a bundle that gives none.",
            {
                "hostile": f"({_rate(_LIVE_HOSTILITY, window='1h')} - "
                f"{_rate(_MILD_HOSTILITY, window='1h')}) / "
                + _rate('score_count{source="live"}', window="1h")
            },
        ),
        Panel(
            "Alerts in a day",
            "short",
            "Conversations that may need a moderator. Expect a few for 1,000 comments.",
            {"alerts": 'sum(increase(deadpan_alerts_total{source="live"}[1d]))'},
        ),
        Panel(
            "Notices and reports not sent",
            "short",
            "Those waiting, and the last day's failed or capped ones. deadpan status says why.",
            {
                "{{destination}}, {{state}}": "max by (destination, state) "
                "(deadpan_unsent_deliveries)"
            },
        ),
    ],
    "What is slow or failing?": [
        Panel(
            "Time by stage",
            "percentunit",
            "Of one worker's time. As the sum nears the number of workers, batches grow.",
            {"{{stage}}": _rate("stage_seconds_sum", "stage")},
        ),
        Panel(
            "Inputs not scored, a second",
            "short",
            "Rejected ones are in the dead-letters topic.",
            {"{{outcome}}": _rate('comments_total{outcome!="scored"}', "outcome")},
        ),
        Panel(
            "Trouble",
            "short",
            "All of these should be zero.",
            {
                "failed tries, {{server}}": "sum by (server) (increase(deadpan_outages_total[5m]))",
                "paused workers": "sum(deadpan_paused)",
                "broken policy": "max(deadpan_policy_broken)",
                "offsets lost": "sum(deadpan_lost_offsets_total)",
            },
        ),
        Panel(
            "Memory",
            "bytes",
            "Of each process that scores.",
            {
                "{{instance}}": "process_resident_memory_bytes"
                " and on (job, instance) deadpan_model_info"
            },
        ),
    ],
}


def render() -> str:
    board = (
        dashboard.Dashboard("deadpan")
        .uid("deadpan")
        .refresh("30s")
        .time("now-3h", "now")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
    )
    for question, panels in ROWS.items():
        board.with_row(dashboard.Row(question))
        for panel in panels:
            board.with_panel(_chart(panel).span(_GRID_WIDTH // len(panels)))
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"


def _chart(panel: Panel) -> timeseries.Panel:
    targets = [
        prometheus.Dataquery().expr(query).legend_format(legend).ref_id(letter)
        for letter, (legend, query) in zip("ABCD", panel.queries.items(), strict=False)
    ]
    chart = timeseries.Panel().title(panel.title).description(panel.description)
    return chart.datasource(_SOURCE).targets(targets).unit(panel.unit).min(0).height(7)
