"""Tables written by `review`."""

from shiftm3.schema.table import TableSchema

DECISIONS = ("confirmed", "dismissed")
DECISION_KEY = ["record_id", "content_hash"]  # identifies the texts that a decision applies to

REVIEWS = TableSchema(
    "reviews",
    "Reviewers' decisions. Append-only; the latest per record_id and content_hash applies.",
    [
        ("record_id", "string NOT NULL", "The record that was reviewed"),
        ("content_hash", "string NOT NULL", "The hash of the reviewed texts, as in `scores`"),
        ("decision", "string NOT NULL", "confirmed (the record is wrong) or dismissed"),
        ("reviewer", "string", "The reviewer's name"),
        ("note", "string", "The reviewer's note; may contain patient data"),
        ("decided_at", "timestamp", "When it was decided; null sorts before every time"),
    ],
    properties={"delta.appendOnly": "true"},
)

CASES = TableSchema(
    "cases",
    "One row for each record shown to a reviewer, as a flag or in the random sample.",
    [
        ("record_id", "string", "The record's id"),
        ("content_hash", "string", "The hash of its texts when it was listed"),
        ("sampled", "boolean", "Whether it is a passed record from the random sample"),
        ("priority", "double", "The flag's priority when it was listed; null if sampled"),
        ("listed_at", "timestamp", "When it first appeared on a page, or otherwise was decided"),
    ],
)
