"""The `study` job: split the source, run the selected experiments and store their results."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from shiftm3.config.recipes import RECIPES
from shiftm3.config.settings import Settings
from shiftm3.pipelines.fit.splits import SplitSize, write_splits
from shiftm3.pipelines.fit.stressors import write_stressors
from shiftm3.pipelines.study.inputs import (
    PrefixedWarehouse,
    build_cross_validation_test,
    load_study_data,
)
from shiftm3.pipelines.study.outputs import DeltaRunStore, write_experiment_result
from shiftm3.schema.tables.study import STUDY_PREFIX
from shiftm3.storage.warehouse import Warehouse
from shiftm3.study.data import StudyData
from shiftm3.study.experiments import EXPERIMENT_FUNCTIONS
from shiftm3.study.results import ExperimentResult
from shiftm3.study.runner import ExperimentRunner
from shiftm3.timing import log_duration

logger = logging.getLogger(__name__)


class StudyResult(NamedTuple):
    split_sizes: dict[str, SplitSize]
    data: StudyData
    experiment_results: dict[str, ExperimentResult]


def run_experiments(
    warehouse: Warehouse, settings: Settings, only: Sequence[str] | None
) -> StudyResult:
    """Run the experiments in `only`, or else all applicable ones, and store each result."""
    study_warehouse = PrefixedWarehouse(warehouse, STUDY_PREFIX)
    split_sizes = write_splits(study_warehouse, settings)
    write_stressors(study_warehouse, settings.split.seed)
    data = load_study_data(study_warehouse, settings, split_sizes)

    record_count = sum(size.records for size in split_sizes.values())
    experiments = settings.study.select_experiments(only, record_count)
    runner = _build_runner(study_warehouse, settings, data, experiments)
    results = {}
    for number, name in enumerate(experiments, 1):
        logger.info("Experiment %d of %d: %s", number, len(experiments), name)
        with log_duration(name):
            results[name] = EXPERIMENT_FUNCTIONS[name](runner)
            write_experiment_result(warehouse, name, results[name])
    return StudyResult(split_sizes, data, results)


def _build_runner(
    study_warehouse: Warehouse, settings: Settings, data: StudyData, experiments: Sequence[str]
) -> ExperimentRunner:
    cross_validation_test = None
    if "cross_validation" in experiments:
        cross_validation_test = build_cross_validation_test(study_warehouse, settings)
    recipes = RECIPES | {settings.model.recipe: settings.model.resolve_recipe()}
    return ExperimentRunner(
        data,
        recipes.values(),
        settings.study,
        DeltaRunStore(study_warehouse, data.compute_digest()),
        cross_validation_test,
        settings.model.device,
    )
