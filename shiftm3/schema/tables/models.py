"""The `models` and `metrics` tables."""

from shiftm3.schema.table import TableSchema

METRICS = TableSchema(
    "metrics",
    "One row for each measured metric.",
    [
        ("model_version", "int", "The published model; null for one that a study trained"),
        ("experiment", "string", "`evaluate`, or one of the study's"),
        ("variant", "string", "The recipe, baseline or setting that was measured"),
        ("seed", "int", "The training seed; null for a mean over seeds, or if there is none"),
        ("stressor", "string", "`clean`, or the kind of simulated error"),
        ("metric", "string", "What was measured, such as auroc or recall"),
        ("false_flag_rate", "double", "The operating point, for metrics that have one"),
        ("value", "double", "The measured value; shares are between 0 and 1"),
        ("ci_low", "double", "The lower end of its 95% interval, from resampling subjects"),
        ("ci_high", "double", "The upper end"),
    ],
    statistics=["model_version", "experiment"],
)

MODELS = TableSchema(
    "models",
    "Every trained model. Vocabularies and weights count as patient data.",
    [
        ("model_version", "int", "Counts up from 1"),
        ("is_current", "boolean", "Whether `score` uses it unless another is pinned"),
        ("created_at", "timestamp", "When it was published"),
        ("recipe", "string", "default, paper or paper-high-revisit"),
        ("settings", "string", "JSON: the recipe's settings"),
        ("source", "string", "JSON: the training source's table, version and columns"),
        ("source_version", "bigint", "The training source's Delta version; null for a view"),
        ("training_records", "bigint", "The number of training records"),
        ("calibration_auroc", "double", "AUROC of simulated swaps on the calibration data"),
        ("error_share", "double", "The estimated share of the calibration records that were wrong"),
        ("smallest_rate", "double", "The lowest false-flag rate that its calibration supports"),
        ("baseline", "string", "JSON: each site's training statistics, for the drift checks"),
        ("format_version", "int", "The stored format of `description` and `weights`"),
        ("digest", "string", "A hash of `description` and `weights`"),
        ("description", "string", "JSON: the structure and the vocabularies"),
        ("weights", "binary", "safetensors: weights and calibration"),
    ],
    statistics=["model_version"],
)
