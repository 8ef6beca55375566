"""Tables written by `study`."""

from dataclasses import replace

from shiftm3.schema.table import TableSchema
from shiftm3.schema.tables.fit import SPLITS, STRESSORS

STUDY_PREFIX = "study_"
FOLD_PREFIX = "study_fold_"

STUDY_RUNS = TableSchema(
    "study_runs",
    "The study's completed runs, from which it resumes. Treat its models as patient data.",
    [
        ("data_digest", "string", "A hash of the study's records and of the code that ran"),
        ("run_key", "string", "A hash of the run's settings"),
        ("description", "string", "JSON: the structure of a model or of its scores"),
        ("weights", "binary", "safetensors: their arrays"),
    ],
    statistics=["data_digest", "run_key"],
)

AUDIT = TableSchema(
    "audit",
    "The last study's worst errors of one type, for the paper's recipe at 5% false flags.",
    [
        ("rank", "int", "1 for the worst"),
        ("record_id", "string", "The record that supplied the interpretation"),
        ("report_record_id", "string", "The record that supplied the report"),
        ("conflict_score", "double", "0 to 1, higher means a more likely mismatch"),
        ("p_value", "double", "The fraction of clean records with at least this conflict score"),
    ],
)
AUDITS = [
    replace(AUDIT, name=f"audit_{error_type}")
    for error_type in ("clean_flagged", "swaps_missed", "visits_flagged")
]
SPLIT_TABLES = [
    replace(table, name=prefix + table.name)
    for prefix in (STUDY_PREFIX, FOLD_PREFIX)
    for table in (SPLITS, STRESSORS)
]
