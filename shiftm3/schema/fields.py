"""Names and size limits of the record fields."""

VIEWS = ("interpretation", "report")
OPTIONAL_FIELDS = ("subject_id", "event_time", "site")
MAX_TEXT_BYTES = 250_000  # about 80 pages; a longer view is unscorable
