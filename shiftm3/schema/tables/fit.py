"""Tables written by `fit`."""

from shiftm3.schema.fields import VIEWS
from shiftm3.schema.table import TableSchema
from shiftm3.schema.tables.ingest import RECORDS

SUBJECT = ("subject", "bigint", "A hash of the subject, or of the record if it has none")
SAMPLE_BUCKET = ("lot", "int", "The subject's random sample bucket; samples take the lowest")
SPLIT = ("split", "string", "train, validation or test")
SPLIT_ID = ("split_id", "string", "The run of `split` that produced this row")

SPLITS = TableSchema(
    "splits",
    "A snapshot of the last fit's records, which every stage reads. Contains patient text.",
    [
        *RECORDS.columns,
        SUBJECT,
        SAMPLE_BUCKET,
        SPLIT,
        ("abnormal", "boolean", "The weak label: the report has none of model.normal_keywords"),
        SPLIT_ID,
        ("source", "string", "JSON: the source's table, version, columns and fields, and the seed"),
    ],
    statistics=["split"],
)

VOCABULARIES = TableSchema(
    "vocabularies",
    "The two vocabularies of `features`. Treat their terms as patient data.",
    [
        ("features_id", "string", "The run of `features` that fitted them"),
        SPLIT_ID,
        ("settings", "string", "JSON: the recipe settings that they depend on"),
        ("description", "string", "JSON: the terms"),
        ("weights", "binary", "safetensors: the terms' hashes and inverse document frequencies"),
    ],
)

ENCODED_COLUMNS = [
    ("fingerprint", "bigint", "A hash of both views' tokens"),
    *(
        column
        for view in VIEWS
        for column in (
            (f"{view}_terms", "binary", "The terms' indices in the vocabulary, as uint16"),
            (f"{view}_values", "binary", "Their TF-IDF values, as float32; empty if all are 1"),
            (f"{view}_first_part", "int", "The number of terms in the text's first part"),
        )
    ),
]

FEATURE_KEY_COLUMNS = [
    ("record_id", "string", "The record's id"),
    SUBJECT,
    SAMPLE_BUCKET,
    SPLIT,
    ("abnormal", "boolean", "The weak label"),
]

FEATURES = TableSchema(
    "features",
    "Sparse features of each scorable record in `splits`. Treat them as patient data.",
    [*FEATURE_KEY_COLUMNS, *ENCODED_COLUMNS, ("features_id", "string", "As in `vocabularies`")],
    statistics=["split"],
)

STRESSORS = TableSchema(
    "stressors",
    "For each validation and test record and each stressor, the record that donates text to it.",
    [
        ("stressor", "string", "The type of simulated error"),
        SPLIT,
        ("record_id", "string", "The record that is altered"),
        ("donor_id", "string", "The record that donates its report or part of its interpretation"),
        SPLIT_ID,
    ],
    statistics=["stressor", "split"],
)
