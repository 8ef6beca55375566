"""The `scores` and `flags` tables, and the internal tables of `score`."""

from dataclasses import replace

from shiftm3.schema.table import TableSchema

EVIDENCE_TYPE = "array<struct<view:string,term:string,start:int,end:int,weight:double>>"

_KEY_COLUMNS = [
    ("record_id", "string", "The record's id"),
    ("subject_id", "string", "The patient's id, if known"),
    ("event_time", "timestamp", "When the ECG was taken, if known"),
    ("site", "string", "The ward, cart or hospital, if known"),
]
_REASON_COLUMN = ("reason", "string", "Why the record is unscorable")
_RESULT_COLUMNS = [
    ("conflict_score", "double", "0 to 1; higher is worse"),
    ("p_value", "double", "The share of clean records that score at least as high"),
    ("mismatch_probability", "double", "The probability of an error, given screen.prior"),
]
_PROVENANCE_COLUMNS = [
    ("content_hash", "string", "A hash of the two texts"),
    ("model_version", "int", "The model that scored the record"),
    ("run_id", "string", "The run that last scored it"),
]
# Later runs use these instead of reading the record's texts again.
_DETAIL_COLUMNS = [
    (
        "interpretation_unknown_share",
        "float",
        "The share of its words that the model does not know",
    ),
    ("report_unknown_share", "float", "The same for the report"),
    ("is_partial", "boolean", "Whether it is flagged for one half of its interpretation"),
    ("evidence", "string", "For a flagged record, `flags.evidence` as JSON"),
    ("report_fingerprint", "bigint", "Internal: a hash of the report's words"),
    ("signature", "binary", "Internal: the interpretation's vector, to recognize other visits"),
    ("profile", "binary", "Internal: a flagged record's vectors, to find its swap partner"),
]
MODEL_OUTPUT_COLUMNS = [_REASON_COLUMN, *_RESULT_COLUMNS, *_DETAIL_COLUMNS]

_HIGH_CARDINALITY_COLUMNS = (
    *("record_id", "subject_id", "event_time", "conflict_score", "p_value", "mismatch_probability"),
    *("content_hash", "evidence", "report_fingerprint", "signature", "profile", "row_hash"),
)

SCORES = TableSchema(
    "scores",
    "One row for each record now in the source.",
    [
        *_KEY_COLUMNS,
        ("status", "string", "passed, flagged or unscorable"),
        _REASON_COLUMN,
        *_RESULT_COLUMNS,
        *_PROVENANCE_COLUMNS,
        *_DETAIL_COLUMNS,
        ("first_scored_at", "timestamp", "When a run first scored the record's current values"),
        ("source_rows", "bigint", "The number of source rows with this id"),
        ("row_hash", "bigint", "Internal: a hash of all the record's fields"),
        ("basis", "string", "Internal: the model's version and digest, and the prior"),
    ],
    statistics=["p_value", "model_version", "run_id"],
    # Dictionary encoding would hash every value of these columns, although few repeat.
    properties={f"parquet.enable.dictionary#{name}": "false" for name in _HIGH_CARDINALITY_COLUMNS},
    partitioned_by="status",  # so that the few flagged rows are read without the rest
)

FLAGS = TableSchema(
    "flags",
    "One row for each record now flagged, or confirmed as wrong. `evidence` counts as patient data.",
    [
        *_KEY_COLUMNS,
        ("priority", "double", "0 to 100; review the highest first"),
        ("verdict", "string", "swapped, partial, other_visit, or mismatch if nothing explains it"),
        ("related_record_id", "string", "The swap partner, or the other visit"),
        ("decision", "string", "The latest decision on these texts: confirmed, dismissed or null"),
        *_RESULT_COLUMNS,
        ("evidence", EVIDENCE_TYPE, "The terms and character spans that drive the conflict"),
        ("first_flagged_at", "timestamp", "When these texts were first flagged"),
        *_PROVENANCE_COLUMNS,
    ],
    statistics=["priority", "verdict", "decision", "first_flagged_at"],
)

# A copy is needed because Delta refuses time travel to a commit that is over seven days old.
FLAGS_SNAPSHOT = replace(
    FLAGS,
    name="flags_snapshot",
    comment="Internal: `flags` before its last rewrite. `evidence` counts as patient data.",
)

PENDING = TableSchema(
    "pending",
    "Internal: the ids that the last comparison found changed. Serverless compute has no cache.",
    [
        ("record_id", "string", "The record's id"),
        ("row_hash", "bigint", "Its hash in the source; null if it was deleted"),
        ("source_rows", "bigint", "Its number of rows in the source"),
    ],
)
