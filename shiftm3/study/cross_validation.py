"""The `cross_validation` experiment: five folds grouped by subject, with pooled scores."""

from collections.abc import Sequence

import numpy as np

from shiftm3.config.recipes import Recipe
from shiftm3.errors import InputError
from shiftm3.evaluation.detection import compute_detection_metrics
from shiftm3.evaluation.stress import StressTest, StressTestScores, run_stress_test
from shiftm3.model.calibration import Calibration
from shiftm3.study.comparisons import measure_undetectable_swaps
from shiftm3.study.data import FOLD_COUNT, LabeledRecords, hash_inputs
from shiftm3.study.lexical import score_lexical_baseline
from shiftm3.study.results import RECIPE_NAMES, ExperimentResult
from shiftm3.study.runner import ExperimentRunner

# One in 7 of the other folds' subjects is for validation, so 1,000 records support a rate of 1%.
_VALIDATION_MODULUS = 7


def run_cross_validation(runner: ExperimentRunner) -> ExperimentResult:
    """Score each fold with a model trained and calibrated on the other folds."""
    test, result = runner.cross_validation_test, ExperimentResult()
    assert test is not None, "the runner has no cross_validation_test"
    records, test_digest = LabeledRecords.from_table(test.records), hash_inputs(test)
    folds = records.sample_buckets % FOLD_COUNT
    is_validation = records.sample_buckets // FOLD_COUNT % _VALIDATION_MODULUS == 0

    def score_fold(fold: int, recipe: Recipe | None) -> StressTestScores:
        """Score one fold with `recipe`, or with word cosine if it is None."""
        train, validation = (
            records.take(np.flatnonzero((folds != fold) & mask))
            for mask in (~is_validation, is_validation)
        )
        if min(len(set(split.texts.subjects)) for split in (train, validation)) < 2:
            raise InputError(
                "The source has too few subjects for the experiment cross_validation: each fold"
                " needs 2 training and 2 validation subjects. Select other experiments with --only."
            )
        fold_test = _filter_stress_test(test, folds == fold)
        if recipe is None:
            return score_lexical_baseline("word_cosine", train, validation.texts, fold_test)
        return run_stress_test(runner.train_model(train, validation.texts, recipe), fold_test)

    def score_all_folds(recipe: Recipe | None) -> StressTestScores:
        def compute_scores() -> StressTestScores:
            runs_by_fold = {fold: score_fold(fold, recipe) for fold in np.unique(folds)}
            return pool_fold_scores(test, folds, runs_by_fold)

        title = "Cross-validation" if recipe else "Cross-validation: word_cosine"
        return runner.get_or_compute_scores(title, compute_scores, recipe, extra_key=test_digest)

    result.add_metrics("word_cosine", compute_detection_metrics(test, [score_all_folds(None)]))
    for name in RECIPE_NAMES:
        runs = [score_all_folds(recipe) for recipe in runner.list_seeded_recipes(name)]
        result.add_metrics(name, compute_detection_metrics(test, runs))
    result.add_metrics("any_text_screen", measure_undetectable_swaps(test))
    return result


def pool_fold_scores(
    test: StressTest, folds: np.ndarray, runs_by_fold: dict[int, StressTestScores]
) -> StressTestScores:
    """Merge the folds' scores into the record order of `test`. `folds` has each record's fold."""
    clean, stressed = np.full(len(folds), np.nan), {}
    for stressor, (rows, _) in test.pairs.items():
        if any(stressor in run.stressed for run in runs_by_fold.values()):
            stressed[stressor] = np.full(len(rows), np.nan)
    for fold, run in runs_by_fold.items():
        clean[folds == fold] = run.clean
        for stressor, scores in run.stressed.items():
            stressed[stressor][folds[test.pairs[stressor][0]] == fold] = scores
    return StressTestScores(clean, stressed, _merge_calibrations(list(runs_by_fold.values())))


def _filter_stress_test(test: StressTest, mask: np.ndarray) -> StressTest:
    """Keep the records in `mask` and reindex their pairs. Their donors must also be in `mask`."""
    new_indices = np.cumsum(mask) - 1
    pairs = {
        stressor: (new_indices[rows[mask[rows]]], new_indices[donors[mask[rows]]])
        for stressor, (rows, donors) in test.pairs.items()
        if mask[rows].any()
    }
    return StressTest(test.records.take(np.flatnonzero(mask)), pairs)


def _merge_calibrations(runs: Sequence[StressTestScores]) -> Calibration:
    """Build a lookup table from each score to the p-value and log ratio that its fold assigned.

    A score that occurs in several folds gets the highest of their p-values.
    """
    fold_tables = []
    for clean, stressed, calibration in runs:
        scores = np.concatenate([clean, *stressed.values()])
        scores = scores[~np.isnan(scores)]
        fold_tables.append(
            [scores, calibration.compute_p_values(scores), calibration.compute_log_ratios(scores)]
        )
    table = np.hstack(fold_tables)
    table = table[:, np.argsort(-table[1], kind="stable")]
    scores, p_values, log_ratios = table[:, np.unique(table[0], return_index=True)[1]]
    return Calibration(
        scores=scores,
        survival_function=np.append(p_values, max(run.calibration.smallest_rate for run in runs)),
        knots=scores,
        log_ratios=log_ratios,
        error_share=float(np.mean([run.calibration.error_share for run in runs])),
        swap_scores=np.zeros(0),
    )
