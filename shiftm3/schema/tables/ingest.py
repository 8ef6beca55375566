"""Tables written by `ingest` and `demo`."""

from shiftm3.schema.table import TableSchema

RECORDS = TableSchema(
    "records",
    "The records to screen, as ingested. Contains patient text.",
    [
        ("record_id", "string", "The record's id"),
        ("subject_id", "string", "The patient's id, if known"),
        ("event_time", "timestamp", "When the ECG was taken, if known"),
        ("site", "string", "The ward, cart or hospital, if known"),
        ("interpretation", "string", "The first view: usually the longer text"),
        ("report", "string", "The second view: the report filed with it"),
    ],
    properties={"delta.enableChangeDataFeed": "true"},
)

REJECTS = TableSchema(
    "rejects",
    "The files and rows that the latest ingest of each input could not read.",
    [
        ("input", "string", "The path that was ingested"),
        ("file", "string", "The file, or the zip and its member"),
        ("line", "bigint", "The line, or the row of a Parquet file; null for a whole file"),
        ("reason", "string", "Why it could not be read; never its text"),
    ],
)

INGESTED_FILES = TableSchema(
    "ingested_files",
    "The files whose name is part of an id. It keeps the ids of equally named files distinct.",
    [
        ("name", "string", "The file's name"),
        ("number", "int", "1 if its ids contain the name alone; N if they contain name/N"),
        ("path", "string", "The path from which it was ingested"),
        ("fingerprint", "string", "A hash of its records, by which a copy is recognized"),
    ],
)

PLANTED = TableSchema(
    "planted",
    "The errors that the demo injected. This table also marks its warehouse as the demo's.",
    [
        ("record_id", "string", "The record with the injected error"),
        ("planted", "string", "swap or splice"),
        ("partner_id", "string", "The other record of the swap, or the splice's donor"),
    ],
)
