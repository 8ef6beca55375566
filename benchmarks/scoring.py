"""Scoring, from Delta read to Delta write, against the baseline."""

from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from benchmarks.baseline_scorer import build_baseline_scorer
from benchmarks.harness import (
    DATA_DIRECTORY,
    apply_text_shape,
    build_settings,
    create_warehouse_with_model,
    ensure_source_table,
    measure_workload,
    print_measurements,
)
from shiftm3.config.recipes import DEFAULT_PRIOR
from shiftm3.model.model import Model
from shiftm3.pipelines.score.scores import score_records, score_with_arrow
from shiftm3.schema.tables.score import SCORES
from shiftm3.storage.model_registry import find_model, load_model
from shiftm3.storage.source import Source
from shiftm3.terminal import print_message

_WARM_UP_FRACTION = 0.2
_SAMPLE_FRACTION_BY_SHAPE = {"short": 1.0, "long": 0.05, "non-ASCII": 0.3}


def benchmark_scoring(spark: SparkSession, record_count: int = 1_000_000) -> None:
    benchmark = _ScoringBenchmark(spark, "original")
    benchmark.run(f"Scoring {record_count:,} records", ensure_source_table(spark, record_count))


def benchmark_text_shapes(spark: SparkSession, record_count: int = 1_000_000) -> None:
    """Score other text shapes. After the first, worker memory includes the baseline's torch."""
    records = spark.read.format("delta").load(ensure_source_table(spark, record_count))
    source_path = str(DATA_DIRECTORY / "reshaped")
    for shape, fraction in _SAMPLE_FRACTION_BY_SHAPE.items():
        sample = apply_text_shape(records.sample(fraction=fraction, seed=0).repartition(4), shape)
        sample.write.format("delta").mode("overwrite").save(source_path)
        title = f"Scoring {int(record_count * fraction):,} {shape} texts"
        _ScoringBenchmark(spark, shape).run(title, source_path)


class _ScoringBenchmark:
    """Times each variant after a warm-up on a sample, which excludes imports and compilation."""

    def __init__(self, spark: SparkSession, shape: str) -> None:
        self.spark = spark
        self.warehouses = {
            name: create_warehouse_with_model(spark, name, shape) for name in ("paper", "default")
        }
        self.models = {
            name: load_model(warehouse, find_model(warehouse))
            for name, warehouse in self.warehouses.items()
        }
        baseline_scorer = build_baseline_scorer(self.models["paper"])
        self.variants: dict[str, Callable[[str], None]] = {
            "baseline": partial(self._write_transformed, "baseline", baseline_scorer),
            "transfer only": partial(self._write_transformed, "transfer", _transfer_texts),
        }
        for name, model in self.models.items():
            scorer = partial(_compute_conflict_scores, model)
            self.variants[f"{name}, two columns"] = partial(self._write_transformed, name, scorer)
            self.variants[f"{name}, all columns"] = partial(self._write_scores_table, name)

    def run(self, title: str, source_path: str) -> None:
        measurements, warm_up_path = {}, str(DATA_DIRECTORY / "warm-up")
        records = self.spark.read.format("delta").load(source_path)
        sample = records.sample(fraction=_WARM_UP_FRACTION, seed=0)
        sample.write.format("delta").mode("overwrite").save(warm_up_path)
        # The baseline runs last, because its torch import stays in the workers' memory.
        for name, run_variant in reversed(self.variants.items()):
            run_variant(warm_up_path)
            measurements[name] = measure_workload(partial(run_variant, source_path))
        print_measurements(title, dict(reversed(measurements.items())))
        self._print_difference_from_baseline()

    def _print_difference_from_baseline(self) -> None:
        baseline = self.spark.read.format("delta").load(str(DATA_DIRECTORY / "baseline"))
        scores = self.warehouses["paper"][SCORES].read()
        joined = scores.join(baseline.toDF("record_id", "baseline_score"), "record_id")
        difference = F.abs(F.col("conflict_score") - F.col("baseline_score"))
        record_count, max_difference = joined.agg(F.count("*"), F.max(difference)).collect()[0]
        print_message(
            f"Over {record_count:,} records, the paper recipe differs from the baseline by at most"
            f" {max_difference:.1e}."
        )

    def _write_transformed(
        self, output_name: str, transform: Callable[[DataFrame], DataFrame], source_path: str
    ) -> None:
        scores = transform(self.spark.read.format("delta").load(source_path))
        scores.write.format("delta").mode("overwrite").save(str(DATA_DIRECTORY / output_name))

    def _write_scores_table(self, recipe_name: str, source_path: str) -> None:
        """Write `scores` as a full run does, with deduplication, hashes, p-values and evidence."""
        warehouse, model = self.warehouses[recipe_name], self.models[recipe_name]
        records = Source.open(warehouse, build_settings(source_path).source).records()
        rows = score_records(
            records,
            model,
            model.resolve_false_flag_rate(),
            DEFAULT_PRIOR,
            run_id="",
            basis="",
            first_scored_at=None,
        )
        warehouse[SCORES].overwrite(rows)


def _compute_conflict_scores(model: Model, records: DataFrame) -> DataFrame:
    """Return the baseline's two columns. A rate of 0 flags nothing, so no evidence is computed."""
    texts = records.select("record_id", "interpretation", "report")
    return score_with_arrow(texts, model, 0, DEFAULT_PRIOR).select("record_id", "conflict_score")


def _transfer_texts(records: DataFrame) -> DataFrame:
    """Send the texts to Python and return zeros, which is a lower bound on any Python scorer's time.

    `mapInArrow` is the fastest transfer: a pandas UDF also converts each text.
    """

    def emit_zeros(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            scores = pa.repeat(0.0, len(batch))
            yield pa.RecordBatch.from_arrays([batch[0], scores], ["record_id", "conflict_score"])

    texts = records.select("record_id", "interpretation", "report")
    return texts.mapInArrow(emit_zeros, "record_id string, conflict_score double")
