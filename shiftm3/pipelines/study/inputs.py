"""The study's own split and stressors, and their collection to the driver."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.config.settings import Settings
from shiftm3.evaluation.stress import StressTest
from shiftm3.pipelines.fit.inputs import collect_records, load_stress_test, sample_subjects
from shiftm3.pipelines.fit.splits import SplitSize, get_current_split
from shiftm3.pipelines.fit.stressors import pair_with_donors
from shiftm3.schema.table import TableSchema
from shiftm3.schema.tables.fit import SPLITS, STRESSORS
from shiftm3.schema.tables.study import FOLD_PREFIX
from shiftm3.spark.transfer import collect_arrow
from shiftm3.storage.table import Table
from shiftm3.storage.warehouse import Warehouse
from shiftm3.study.data import FOLD_COUNT, StudyData


class PrefixedWarehouse(Warehouse):
    """A warehouse that prefixes `splits` and `stressors`, so that those of `fit` are preserved."""

    def __init__(self, warehouse: Warehouse, prefix: str) -> None:
        self.spark, self.location, self._prefix = warehouse.spark, warehouse.location, prefix

    def __getitem__(self, schema: TableSchema) -> Table:
        if schema.name in (SPLITS.name, STRESSORS.name):
            schema = replace(schema, name=self._prefix + schema.name)
        return super().__getitem__(schema)


def load_study_data(
    study_warehouse: Warehouse, settings: Settings, split_sizes: Mapping[str, SplitSize]
) -> StudyData:
    """Collect the three splits to the driver, sampling whole subjects above each size limit."""
    max_records = settings.model.max_evaluation_records
    train = sample_subjects(
        study_warehouse[SPLITS].read(), "train", settings.study.max_training_records
    )
    return StudyData(
        {split: size._asdict() for split, size in split_sizes.items()},
        _collect_with_labels(train, "subject", "interpretation", "report").sort_by("record_id"),
        collect_records(study_warehouse, "validation", max_records),
        load_stress_test(study_warehouse, max_records),
    )


def build_cross_validation_test(study_warehouse: Warehouse, settings: Settings) -> StressTest:
    """Build a stress test of all records, in which each donor is from its record's fold.

    The records also have the columns `lot`, which determines the fold, and `abnormal`.
    """
    fold_warehouse = PrefixedWarehouse(study_warehouse, FOLD_PREFIX)
    records = study_warehouse[SPLITS].read()
    by_fold = records.withColumn("split", (F.col("lot") % FOLD_COUNT).cast("string"))
    pairs = pair_with_donors(by_fold, settings.split.seed).withColumns(
        {"split": F.lit("test"), "split_id": F.lit(get_current_split(study_warehouse).split_id)}
    )
    fold_warehouse[SPLITS].overwrite(records.withColumn("split", F.lit("test")))
    fold_warehouse[STRESSORS].overwrite(pairs)

    max_records = settings.model.max_evaluation_records
    stress_test = load_stress_test(fold_warehouse, max_records)
    sample = sample_subjects(fold_warehouse[SPLITS].read(), "test", max_records)
    labels, test_records = _collect_with_labels(sample), stress_test.records
    labels = labels.take(pc.index_in(test_records["record_id"], labels["record_id"]))
    for name in ("lot", "abnormal"):
        test_records = test_records.append_column(name, labels[name])
    return StressTest(test_records, stress_test.pairs)


def _collect_with_labels(rows: DataFrame, *columns: str) -> pa.Table:
    return collect_arrow(rows.select("record_id", "lot", "abnormal", *columns))
