"""A small study on generated records, without Spark."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

from shiftm3.config.recipes import RECIPES
from shiftm3.config.study import StudySettings
from shiftm3.evaluation.stress import Stressor, StressTest
from shiftm3.study.data import FOLD_COUNT, StudyData
from shiftm3.study.experiments import EXPERIMENT_FUNCTIONS
from shiftm3.study.runner import ExperimentRunner
from shiftm3.text.error_injection import draw_donors
from tests.support import builders
from tests.support.cache import build_once

SMALL_RECIPES = {
    "paper": {"epochs": 3, "hidden_size": 32, "embedding_size": 16, "learning_rate": 0.01},
    "default": {"epochs": 1, "hidden_size": 16, "interpretation_terms": 500, "report_terms": 300},
}


def build_stress_test(records, groups):
    """Pair each record with a donor of another subject in the same group."""
    subjects, rng = records["subject"].to_numpy(), np.random.default_rng(0)
    donors = np.arange(len(records))
    for group in np.unique(groups):
        group_rows = np.flatnonzero(groups == group)
        rows, group_donors = draw_donors(subjects[group_rows], rng)
        donors[group_rows[rows]] = group_rows[group_donors]
    visit_rows = np.flatnonzero(subjects[1:] == subjects[:-1])
    pairs = dict.fromkeys(Stressor, (np.arange(len(records)), donors))
    return StressTest(records, pairs | {Stressor.OTHER_VISIT: (visit_rows, visit_rows + 1)})


@pytest.fixture(scope="session")
def study_records():
    frame = builders.generate_frame(900, seed=7)
    subjects = builders.to_text_batch(frame).subjects
    frame = frame.assign(
        subject=subjects,
        lot=(subjects >> 20) % 65536,
        abnormal=frame.report.str.contains("(?i)abnormal"),
        interpretation=frame.interpretation.str[:400],
    )
    return pa.Table.from_pandas(frame.sort_values("subject"), preserve_index=False)


@pytest.fixture(scope="session")
def study_data(study_records):
    split_indices = np.clip(study_records["lot"].to_numpy() % 6, 0, 2)
    test, validation, train = (
        study_records.filter(pa.array(split_indices == index)) for index in range(3)
    )
    splits = {"train": train, "validation": validation, "test": test}
    sizes = {name: {"records": len(records)} for name, records in splits.items()}
    return StudyData(sizes, train, validation, build_stress_test(test, np.zeros(len(test))))


@pytest.fixture(scope="session")
def make_runner(study_data, study_records):
    def build_runner(store, seeds=(42, 43), encoders=(), **overrides):
        recipes = [
            RECIPES[name].model_copy(update=SMALL_RECIPES[name] | overrides)
            for name in SMALL_RECIPES
        ]
        settings = StudySettings(seeds=seeds, encoders=encoders)
        cross_validation_test = build_stress_test(
            study_records, study_records["lot"].to_numpy() % FOLD_COUNT
        )
        return ExperimentRunner(study_data, recipes, settings, store, cross_validation_test, "cpu")

    return build_runner


@pytest.fixture(scope="session")
def completed_study(make_runner, shared_directory):
    """The stored runs and the results of one study, which all pytest-xdist workers share."""

    def run_experiments(directory):
        runs = {}
        runner, one_seed_runner = make_runner(runs), make_runner(runs, seeds=[42])
        results = {
            name: run(one_seed_runner if name in ("cross_validation", "hidden_errors") else runner)
            for name, run in EXPERIMENT_FUNCTIONS.items()
            if name != "encoders"
        }
        (directory / "study.pickle").write_bytes(pickle.dumps({"runs": runs, "results": results}))

    directory = build_once(shared_directory / "unit-study", run_experiments)
    return pickle.loads((directory / "study.pickle").read_bytes())


@pytest.fixture(scope="session")
def stored_runs(completed_study):
    return completed_study["runs"]


@pytest.fixture(scope="session")
def study_results(completed_study):
    return completed_study["results"]
