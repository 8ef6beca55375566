"""The records that a run has to score or remove."""

from typing import NamedTuple

from pyspark.sql import DataFrame


class ChangeSet(NamedTuple):
    records: DataFrame  # new and changed records, as from `deduplicate_records`
    removed_ids: DataFrame  # `record_id` of each record that has left the source
    id_count: int  # of both together
