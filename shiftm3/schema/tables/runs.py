"""The `runs` table."""

from shiftm3.schema.table import TableSchema

_MONITORING_COLUMNS = [
    ("flag_rate", "double", "The flagged share of the scorable new and changed records"),
    ("unscorable_share", "double", "The unscorable share of the new and changed records"),
    (
        "interpretation_unknown_share",
        "double",
        "Their interpretations' mean share of unknown words",
    ),
    ("report_unknown_share", "double", "Their reports' mean share of unknown words"),
]
_SITE_FIELDS = ",".join(f"{name}:{sql_type}" for name, sql_type, _ in _MONITORING_COLUMNS)

RUNS = TableSchema(
    "runs",
    "One row for each run of `score`.",
    [
        ("run_id", "string", "The run's id; ids sort chronologically"),
        ("started_at", "timestamp", "When the run started"),
        ("finished_at", "timestamp", "When it finished"),
        ("status", "string", "ok, alert or failed"),
        ("alerts", "array<string>", "The alerts as text, or the reason for a failure"),
        ("source", "string", "The table or view that was read"),
        ("source_version", "bigint", "Its Delta version; null for a view"),
        ("model_version", "int", "The model that was used"),
        ("false_flag_rate", "double", "The share of clean records that may be flagged"),
        ("method", "string", "How changes were found: full, feed, comparison or unchanged"),
        ("records_scored", "bigint", "The number of records that this run scored"),
        ("source_rows", "bigint", "Rows in the source: the sum of the next five columns"),
        ("records_passed", "bigint", "Rows of `scores` that passed, after the run"),
        ("records_flagged", "bigint", "Rows of `scores` that are flagged"),
        ("records_unscorable", "bigint", "Rows of `scores` that are unscorable"),
        ("twin_rows", "bigint", "Source rows that repeat the id of another row"),
        ("rows_without_id", "bigint", "Source rows that have no id, and so no score"),
        ("swap_recall", "double", "Recall of swaps simulated among the new and changed records"),
        *_MONITORING_COLUMNS,
        (
            "sites",
            f"array<struct<site:string,records:bigint,{_SITE_FIELDS}>>",
            "The previous four columns by site",
        ),
        ("source_changed_at", "timestamp", "When a run last found the source changed"),
        ("bookmark", "string", "Internal: the checkpoint as JSON; null unless the run completed"),
        (
            "alert_details",
            "array<struct<name:string,site:string,message:string>>",
            "The alerts by name. The site is null for the whole source",
        ),
    ],
    statistics=["run_id", "started_at", "status"],
)
