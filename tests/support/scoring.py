"""A source table and a warehouse for tests of the nightly job."""

import shutil
import uuid

from chispa import assert_df_equality

from shiftm3.config.settings import load_settings
from shiftm3.pipelines.score.job import run_scoring
from shiftm3.schema.tables.runs import RUNS
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.storage.warehouse import Warehouse
from tests.support import builders


class ScoringHarness:
    def __init__(self, spark, directory):
        self.spark, self.directory = spark, directory
        self.warehouse = Warehouse(spark, str(directory / "warehouse"))
        self.source_path = directory / "source"

    def copy(self, directory):
        return ScoringHarness(self.spark, shutil.copytree(self.directory, directory))

    def write_source(self, records, mode="append"):
        rows = builders.to_spark_records(self.spark, records).coalesce(1)
        writer = rows.write.format("delta").mode(mode)
        writer.option("delta.enableChangeDataFeed", "true").save(str(self.source_path))

    def run_sql(self, *statements):
        """Run each statement, with `$source` and `$warehouse` replaced."""
        for statement in statements:
            statement = statement.replace("$source", f"delta.`{self.source_path}`")
            self.spark.sql(statement.replace("$warehouse", str(self.warehouse.location))).collect()

    def run_scoring(self, *overrides, warehouse=None):
        settings = load_settings(overrides=[f"source.table={self.source_path}", *overrides])
        return run_scoring(warehouse or self.warehouse, settings)

    def read(self, schema):
        return self.warehouse[schema].read()

    def list_runs(self):
        return self.read(RUNS).orderBy("run_id").collect()

    def start_new_week(self):
        self.run_sql("UPDATE delta.`$warehouse/runs` SET started_at = started_at - INTERVAL 7 DAYS")

    def assert_equals_full_rescore(self, *overrides):
        directory = self.directory / uuid.uuid4().hex
        shutil.copytree(self.directory / "warehouse/models", directory / "models")
        expected = Warehouse(self.spark, str(directory))
        assert self.run_scoring(*overrides, warehouse=expected).method == "full"
        assert_same_results(self.warehouse, expected)


def assert_same_results(actual, expected):
    for schema in (SCORES, FLAGS):
        tables = (warehouse[schema].read().coalesce(1) for warehouse in (actual, expected))
        run_columns = ("run_id", "first_scored_at", "first_flagged_at")
        assert_df_equality(*(rows.drop(*run_columns).sort("record_id") for rows in tables))
