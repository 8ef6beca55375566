"""The experiments that compare scorers on the test split."""

from collections.abc import Iterator

import numpy as np

from shiftm3.config.study import NAMED_ENCODERS
from shiftm3.evaluation.detection import CLEAN, Metric, compute_detection_metrics
from shiftm3.evaluation.metrics import Bootstrap, Estimate
from shiftm3.evaluation.stress import Stressor, StressTest, StressTestScores
from shiftm3.evaluation.visits import compute_visit_metrics
from shiftm3.study.encoders import EncoderUnavailableError, FrozenEncoder
from shiftm3.study.lexical import LEXICAL_BASELINES, score_lexical_baseline
from shiftm3.study.results import RECIPE_NAMES, ExperimentResult, Variant
from shiftm3.study.runner import ExperimentRunner
from shiftm3.study.text_scores import run_text_stress_test
from shiftm3.text.tokenizer import iter_batch_slices, tokenize

_FRONTIER_RATES = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2)


def run_main(runner: ExperimentRunner) -> ExperimentResult:
    """Compare both recipes with word cosine, and measure the `other_visit` verdict."""
    result = _compare_with_recipes(runner, {"word_cosine": _score_baseline(runner, "word_cosine")})
    for name in RECIPE_NAMES:
        models = [runner.get_model(recipe) for recipe in runner.list_seeded_recipes(name)]
        result.add_metrics(name, compute_visit_metrics(runner.test, models))
    result.add_metrics("any_text_screen", measure_undetectable_swaps(runner.test))
    return result


def run_baselines(runner: ExperimentRunner) -> ExperimentResult:
    """Compare both recipes with the lexical baselines."""
    baselines = {name: _score_baseline(runner, name) for name in LEXICAL_BASELINES}
    return _compare_with_recipes(runner, baselines)


def run_encoders(runner: ExperimentRunner) -> ExperimentResult:
    """Compare both recipes with frozen encoders. An unavailable encoder produces a note."""
    baselines, notes = {}, []
    for name in runner.settings.encoders or NAMED_ENCODERS:
        try:
            baselines[name] = _score_encoder(runner, name)
        except EncoderUnavailableError as error:
            notes.append(f"{name} was not run: {error}.")
    result = _compare_with_recipes(runner, baselines)
    result.notes += notes
    return result


def run_frontier(runner: ExperimentRunner) -> ExperimentResult:
    """Measure both recipes at each of `_FRONTIER_RATES`."""
    result = ExperimentResult()
    for name in RECIPE_NAMES:
        runs = runner.score_seeds(name)
        result.add_metrics(name, compute_detection_metrics(runner.test, runs, _FRONTIER_RATES))
    return result


def run_seeds(runner: ExperimentRunner) -> ExperimentResult:
    """Measure each seed of both recipes, and the mean and standard deviation over the seeds."""
    result, test = ExperimentResult(), runner.test
    for name in RECIPE_NAMES:
        runs = runner.score_seeds(name)
        for seed, run in zip(runner.settings.seeds, runs, strict=True):
            result.add_metrics(name, compute_detection_metrics(test, [run]), seed)
        result.add_metrics(name, compute_detection_metrics(test, runs))
        by_seed = [result.estimates[Variant(name, seed)] for seed in runner.settings.seeds]
        if len(by_seed) > 1:
            result.estimates[Variant(f"{name}_standard_deviation")] = {
                key: Estimate(float(np.std([metrics[key].value for metrics in by_seed], ddof=1)))
                for key in result.estimates[Variant(name)]
            }
    return result


def run_splits(runner: ExperimentRunner) -> ExperimentResult:
    """Report the size of each split, and the total."""
    result, sizes = ExperimentResult(), dict(runner.split_sizes)
    sizes["total"] = {name: sum(size[name] for size in sizes.values()) for name in sizes["train"]}
    for split, size in sizes.items():
        metrics = (Metric(CLEAN, name, None, Estimate(count)) for name, count in size.items())
        result.add_metrics(split, metrics)
    return result


def measure_undetectable_swaps(test: StressTest) -> Iterator[Metric]:
    """Yield `invisible`: the fraction of swaps whose record and donor have equal words in a view.

    The swapped pair then has the same words as a clean record, so no text scorer can detect it.
    """
    if Stressor.FULL_SWAP not in test.pairs:
        return
    rows, donors = test.pairs[Stressor.FULL_SWAP]
    has_equal_view = np.zeros(len(rows), bool)
    for view in test.clean.views:
        fingerprints = np.concatenate(
            [tokenize(view[batch], "folded").fingerprints for batch in iter_batch_slices(view)]
        )
        has_equal_view |= fingerprints[rows] == fingerprints[donors]
    fraction = Bootstrap(test.clean.subjects).estimate_mean(has_equal_view, rows)
    yield Metric(Stressor.FULL_SWAP.value, "invisible", None, fraction)


def _score_baseline(runner: ExperimentRunner, name: str) -> StressTestScores:
    return runner.get_or_compute_scores(
        f"Baseline {name}",
        lambda: score_lexical_baseline(name, runner.train, runner.validation, runner.test),
    )


def _score_encoder(runner: ExperimentRunner, name: str) -> StressTestScores:
    encoder = FrozenEncoder(name, runner.device)
    return runner.get_or_compute_scores(
        f"Encoder {name}",
        lambda: run_text_stress_test(encoder, runner.validation, runner.test),
        extra_key=encoder.compute_fingerprint(),
    )


def _compare_with_recipes(
    runner: ExperimentRunner, baselines: dict[str, StressTestScores]
) -> ExperimentResult:
    result = ExperimentResult()
    runs_by_variant = {name: [run] for name, run in baselines.items()}
    runs_by_variant |= {name: runner.score_seeds(name) for name in RECIPE_NAMES}
    for name, runs in runs_by_variant.items():
        result.add_metrics(name, compute_detection_metrics(runner.test, runs))
        result.scores[name] = runs[0]
    return result
