"""Everything that a scoring run reads before it changes a table."""

import functools
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from pyspark.sql import Row

from shiftm3.config.recipes import RECIPES
from shiftm3.config.settings import Settings
from shiftm3.errors import InputError
from shiftm3.model.model import Model
from shiftm3.schema.checkpoint import Checkpoint, CommitId
from shiftm3.schema.tables.review import REVIEWS
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.spark.session import disable_codegen
from shiftm3.storage.history import Commit
from shiftm3.storage.model_registry import find_model, load_model, load_source_fields
from shiftm3.storage.run_summary import CompletedRun, RunSummary
from shiftm3.storage.runs import load_last_completed_run
from shiftm3.storage.source import Source
from shiftm3.storage.table import Table
from shiftm3.storage.warehouse import Warehouse


class TableState(NamedTuple):
    commit: CommitId | None  # the latest; None if the table does not exist
    writes: list[Commit] | None  # since the last completed run; None if that is unknown

    @property
    def matches_checkpoint(self) -> bool:
        return self.writes == []


@dataclass(frozen=True)
class ScoringContext:
    warehouse: Warehouse
    settings: Settings
    started_run: RunSummary
    model_entry: Row
    source: Source
    previous_run: CompletedRun | None
    source_writes: list[Commit] | None  # since the checkpoint; None if that is unknown
    scores: TableState
    flags: TableState
    reviews: TableState

    @classmethod
    def open(cls, warehouse: Warehouse, settings: Settings, run: RunSummary) -> "ScoringContext":
        """Read the tables' metadata in parallel, since that dominates a run without changes."""
        with disable_codegen(warehouse.spark), ThreadPoolExecutor(4) as pool:
            model_entry = pool.submit(find_model, warehouse, settings.screen.model_version)
            source = pool.submit(Source.open, warehouse, settings.source)
            previous_run = pool.submit(load_last_completed_run, warehouse)
            tables = [warehouse[schema] for schema in (SCORES, FLAGS, REVIEWS)]
            commits = pool.map(Table.get_commit_id, tables)

            entry, opened, previous = model_entry.result(), source.result(), previous_run.result()
            saved = previous.checkpoint if previous else Checkpoint()
            saved_commits = saved.scores_commit, saved.flags_commit, saved.reviews_commit
            states = pool.map(_compare_with_checkpoint, tables, saved_commits, commits)
            source_writes = opened.table.list_writes(saved.source_commit, opened.commit)
            return cls(warehouse, settings, run, entry, opened, previous, source_writes, *states)

    @property
    def run(self) -> RunSummary:
        """The started run, with the source, model and rate that it uses."""
        return replace(
            self.started_run,
            source=str(self.source.table.location),
            source_version=self.source.version,
            model_version=self.model_entry.model_version,
            false_flag_rate=self.false_flag_rate,
        )

    @functools.cached_property
    def model(self) -> Model:
        model = load_model(self.warehouse, self.model_entry)
        model.calibration.require_rate(self.false_flag_rate)
        return model

    @property
    def false_flag_rate(self) -> float:
        recipe = RECIPES[self.model_entry.recipe]
        return self.settings.screen.false_flag_rate or recipe.false_flag_rate

    @property
    def model_key(self) -> str:
        """The value of `scores.basis`: what a row's scores depend on besides the record."""
        entry = self.model_entry
        return f"{entry.model_version} {entry.digest} {self.settings.screen.prior}"

    @property
    def saved_checkpoint(self) -> Checkpoint:
        return self.previous_run.checkpoint if self.previous_run else Checkpoint()

    @functools.cached_property
    def checkpoint(self) -> Checkpoint:
        """The checkpoint of this run if it writes no table."""
        source, screen = self.source, self.settings.screen
        return Checkpoint(
            scores_config_key=_hash_config(
                source_id=source.table_id,
                source_schema=source.raw.dtypes,
                projection=source.projection_settings.model_dump(mode="json"),
                model=self.model_key,
                false_flag_rate=self.false_flag_rate,
            ),
            flags_config_key=_hash_config(
                partner_window_hours=float(screen.partner_window_hours),
                max_subject_records=screen.max_subject_records,
            ),
            # `records` has a column for every field, whatever was ingested.
            source_fields=tuple(sorted(source.mapped_fields)) if self.settings.source.table else (),
            source_commit=source.commit,
            scores_commit=self.scores.commit,
            flags_commit=self.flags.commit,
            reviews_commit=self.reviews.commit,
            flags_run_id=self.saved_checkpoint.flags_run_id,
        )

    @property
    def are_scores_at_checkpoint(self) -> bool:
        """Whether `scores` reflects the checkpoint's source version under the current settings."""
        is_same_config = (
            self.saved_checkpoint.scores_config_key == self.checkpoint.scores_config_key
        )
        return is_same_config and self.scores.matches_checkpoint

    @property
    def is_up_to_date(self) -> bool:
        """Whether no input or setting has changed since the last completed run."""
        return (
            self.source_writes == []
            and self.are_scores_at_checkpoint
            and self.saved_checkpoint.flags_config_key == self.checkpoint.flags_config_key
            and self.flags.matches_checkpoint
            and self.reviews.matches_checkpoint
        )

    def require_expected_fields(self) -> None:
        """Refuse a source that has lost a field, unless the settings map that field to null."""
        expected = {*self.saved_checkpoint.source_fields, *load_source_fields(self.model_entry)}
        mapping = self.settings.source.columns
        lost = sorted(f for f in expected - self.source.mapped_fields if getattr(mapping, f))
        if lost:
            remedies = " and ".join(f"source.columns.{name}" for name in lost)
            raise InputError(
                f"{self.source.table.location} has no column for {', '.join(lost)}, which the last"
                f" run or the model had. Set {remedies} to the new column name, or to null."
            )


def _compare_with_checkpoint(
    table: Table, saved: CommitId | None, latest: CommitId | None
) -> TableState:
    return TableState(latest, table.list_writes(saved, latest))


def _hash_config(**values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
