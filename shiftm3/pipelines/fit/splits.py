"""The `split` stage: an 80/10/10 split by subject."""

import json
import re
import uuid
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from shiftm3.config.settings import Settings
from shiftm3.errors import InputError, WarehouseError
from shiftm3.review.decisions import drop_confirmed_errors
from shiftm3.schema.tables.fit import SPLITS
from shiftm3.schema.tables.review import REVIEWS
from shiftm3.storage.identity import clear_oversized_subjects, compute_subject_hash
from shiftm3.storage.source import Source
from shiftm3.storage.warehouse import Warehouse
from shiftm3.timing import log_duration

SAMPLE_BUCKET_COUNT = 1 << 16
_MIN_RECORDS_BY_SPLIT = {"train": 150, "validation": 20, "test": 2}
_MIN_SUBJECTS = 2


class SplitSize(NamedTuple):
    """The counts of one split. The study stores the field names in `metrics`."""

    records: int = 0
    subjects: int = 0
    multi_visit: int = 0  # subjects with more than one record


@log_duration("split")
def write_splits(warehouse: Warehouse, settings: Settings) -> dict[str, SplitSize]:
    """Copy the source's usable records to `splits`, and return the size of each split."""
    source = Source.open(warehouse, settings.source)
    records = clear_oversized_subjects(source.records(), settings.screen.max_subject_records)
    records = records.where("NOT rows_differ")
    if warehouse[REVIEWS].exists():
        records = drop_confirmed_errors(records, warehouse[REVIEWS].read())
    records = assign_splits(records, settings.split.seed)
    split_sizes = count_split_sizes(records)
    require_minimum_sizes(split_sizes, str(source.table.location))

    provenance = {
        "table": str(source.table.location),
        "version": source.version,
        "columns": settings.source.columns.model_dump(),
        "fields": sorted(source.find_populated_fields()),
        "split_seed": settings.split.seed,
    }
    added_columns = {
        "abnormal": is_abnormal(F.col("report"), settings.model.normal_keywords),
        "split_id": F.lit(uuid.uuid4().hex),
        "source": F.lit(json.dumps(provenance)),
    }
    warehouse[SPLITS].overwrite(records.withColumns(added_columns))
    return split_sizes


def assign_splits(records: DataFrame, seed: int) -> DataFrame:
    """Add `split`, `subject` and the sample bucket `lot`, from `seed` and the subject id alone."""
    digest = F.md5(F.concat(F.lit(f"{seed}:"), F.coalesce("subject_id", "record_id")))
    decile = F.conv(F.substring(digest, 1, 8), 16, 10).cast("bigint") % 10
    return records.withColumns(
        {
            "split": F.when(decile < 8, "train").when(decile == 8, "validation").otherwise("test"),
            "subject": compute_subject_hash(),
            "lot": F.conv(F.substring(digest, 9, 4), 16, 10).cast("int"),
        }
    )


def is_abnormal(report: Column, normal_keywords: Sequence[str]) -> Column:
    """Return true unless a keyword matches whole words: "normal" does not match "abnormal"."""
    phrases = (r"\s+".join(map(re.escape, keyword.split())) for keyword in normal_keywords)
    pattern = rf"(?iu)(?<![\p{{L}}\p{{N}}])({'|'.join(phrases)})(?![\p{{L}}\p{{N}}])"
    return ~F.coalesce(report.rlike(pattern), F.lit(False))


def count_split_sizes(records: DataFrame) -> dict[str, SplitSize]:
    """Return the sizes of the train, validation and test splits, in that order."""
    records_per_subject = records.groupBy("split", "subject").count()
    counts = records_per_subject.groupBy("split").agg(
        F.sum("count"), F.count("*"), F.count_if(F.col("count") > 1)
    )
    split_sizes = {split: SplitSize(*size) for split, *size in counts.collect()}
    return {split: split_sizes.get(split, SplitSize()) for split in _MIN_RECORDS_BY_SPLIT}


def require_minimum_sizes(split_sizes: Mapping[str, SplitSize], source_name: str) -> None:
    """Raise `InputError` if a split has too few records or subjects to fit a model."""
    if not any(size.records for size in split_sizes.values()):
        raise InputError(f"{source_name} is empty: it has no record with an id.")
    for split, min_records in _MIN_RECORDS_BY_SPLIT.items():
        size = split_sizes[split]
        if size.records < min_records or size.subjects < _MIN_SUBJECTS:
            raise InputError(
                f"{source_name} has too few records to fit a model: the {split} split would have"
                f" {size.records} records of {size.subjects} subjects, and requires at least"
                f" {min_records} records of {_MIN_SUBJECTS} subjects. Provide about 1,000 records"
                " or more."
            )


def get_current_split(warehouse: Warehouse) -> Row:
    """Return the `split_id` and `source` of the stored split."""
    row = warehouse[SPLITS].read_required("split").select("split_id", "source").first()
    if row is None:
        raise WarehouseError(
            "Every record of the last split has left the source. Run `shiftm3 fit`."
        )
    return row
