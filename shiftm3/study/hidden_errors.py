"""The `hidden_errors` experiment: training on data that contains swaps, as real data does."""

from collections.abc import Iterator, Sequence

import numpy as np

from shiftm3.config.recipes import Recipe
from shiftm3.evaluation.detection import CLEAN, MAIN_RATES, Metric, compute_detection_metrics
from shiftm3.evaluation.metrics import Bootstrap, Estimate
from shiftm3.evaluation.stress import Stressor, StressTest, StressTestScores, run_stress_test
from shiftm3.study.data import LabeledRecords
from shiftm3.study.results import RECIPE_NAMES, ExperimentResult
from shiftm3.study.runner import ExperimentRunner, decode_scores, encode_scores

_SWAP_FRACTION = 0.02
_SWAP = Stressor.FULL_SWAP


def run_hidden_errors(runner: ExperimentRunner) -> ExperimentResult:
    """Compare each recipe with and without swaps in its training and validation records.

    Each seed injects different swaps. The test records are not modified.
    """
    result, test = ExperimentResult(), runner.test
    for name in RECIPE_NAMES:
        outputs = [_train_with_swaps(runner, recipe) for recipe in runner.list_seeded_recipes(name)]
        encoded_runs, swap_subjects, swap_p_values = zip(*outputs, strict=True)
        control_runs, noisy_runs = runner.score_seeds(name), list(map(decode_scores, encoded_runs))
        noisy_variant = f"{name}_with_hidden_swaps"
        for variant, runs in ((name, control_runs), (noisy_variant, noisy_runs)):
            error_share = Estimate(float(np.mean([run.calibration.error_share for run in runs])))
            result.add_metrics(variant, compute_detection_metrics(test, runs, MAIN_RATES))
            result.add_metrics(variant, [Metric(CLEAN, "estimated_error_share", None, error_share)])
        bootstrap = Bootstrap(np.concatenate(swap_subjects))
        p_values = np.concatenate(swap_p_values)
        for rate in MAIN_RATES:
            if all(run.calibration.supports_rate(rate) for run in (*control_runs, *noisy_runs)):
                recall = bootstrap.estimate_mean(p_values <= rate, np.arange(len(p_values)))
                metrics = [
                    Metric(_SWAP.value, "recall_on_training_rows", rate, recall),
                    *_measure_recall_loss(test, control_runs, noisy_runs, rate),
                ]
                result.add_metrics(noisy_variant, metrics)
    return result


def draw_swap_permutation(
    subjects: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Return a permutation that swaps `fraction` of the records, in pairs of different subjects."""
    donors = np.arange(len(subjects))
    pairs = rng.permutation(donors)[: len(donors) // 2 * 2].reshape(-1, 2)
    pairs = pairs[subjects[pairs[:, 0]] != subjects[pairs[:, 1]]]
    pairs = pairs[: round(fraction * len(donors) / 2)]
    donors[pairs] = pairs[:, ::-1]
    return donors


def _train_with_swaps(runner: ExperimentRunner, recipe: Recipe) -> tuple:
    """Return the encoded test scores, and the subjects and p-values of the swapped training rows."""

    def train_and_score() -> tuple:
        rng, validation = np.random.default_rng(recipe.seed), runner.validation
        texts, abnormal, sample_buckets = runner.train.sample_subjects(recipe.max_records)
        donors, validation_donors = (
            draw_swap_permutation(split.subjects, _SWAP_FRACTION, rng)
            for split in (texts, validation)
        )
        texts = texts._replace(reports=texts.reports.take(donors))
        validation = validation._replace(reports=validation.reports.take(validation_donors))
        train = LabeledRecords(texts, abnormal[donors], sample_buckets)
        model = runner.train_model(train, validation, recipe)
        swapped = texts.take(np.flatnonzero(donors != np.arange(len(donors))))
        p_values = model.calibration.compute_p_values(
            model.scorer.compute_conflict_scores(swapped.interpretations, swapped.reports)
        )
        return encode_scores(run_stress_test(model, runner.test)), swapped.subjects, p_values

    return runner.get_or_compute("Model with hidden swaps", train_and_score, recipe)


def _measure_recall_loss(
    test: StressTest,
    control_runs: Sequence[StressTestScores],
    noisy_runs: Sequence[StressTestScores],
    rate: float,
) -> Iterator[Metric]:
    """Yield `recall_lost`, a paired difference with a narrower interval than the recalls imply."""
    if _SWAP in test.pairs:
        control_flags, noisy_flags = (
            np.mean(
                [run.calibration.compute_p_values(run.stressed[_SWAP]) <= rate for run in runs],
                axis=0,
            )
            for runs in (control_runs, noisy_runs)
        )
        bootstrap = Bootstrap(test.clean.subjects)
        loss = bootstrap.estimate_mean(control_flags - noisy_flags, test.pairs[_SWAP][0])
        yield Metric(_SWAP.value, "recall_lost", rate, loss)
