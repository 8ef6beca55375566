"""Ablations and hyperparameter sweeps of the paper's recipe. As in the paper, they use one seed."""

from collections.abc import Mapping

import numpy as np

from shiftm3.evaluation.detection import CLEAN, Metric, compute_detection_metrics
from shiftm3.evaluation.metrics import Bootstrap, Estimate
from shiftm3.evaluation.stress import StressTestScores
from shiftm3.study.results import PAPER, ExperimentResult
from shiftm3.study.runner import ExperimentRunner
from shiftm3.text.text_batch import TextBatch
from shiftm3.text.vocabulary import Vocabulary
from shiftm3.training.in_memory import build_vocabulary

_LOSS_ABLATIONS: dict[str, dict[str, float]] = {
    "full": {},
    "no_task_loss": {"task_weight": 0.0},
    "no_contrastive_loss": {"contrastive_weight": 0.0},
    "no_temporal_loss": {"temporal_weight": 0.0},
    "no_swap_loss": {"swap_weight": 0.0},
}
_WEIGHTS_AND_MARGINS = ((0.0, 0.5), (0.25, 0.5), (0.5, 0.5), (1.0, 0.5), (1.0, 0.6), (2.0, 0.5))
_VOCABULARY_SIZES = (500, 1000, 1500)
_MAX_COVERAGE_RECORDS = 100_000


def run_ablation(runner: ExperimentRunner) -> ExperimentResult:
    """Remove each loss term in turn, and measure detection and the largest change in a score."""
    result = _measure_variants(runner, _LOSS_ABLATIONS)
    full_scores = _concatenate_scores(runner.score_recipe(runner.get_recipe(PAPER)))
    for name, overrides in _LOSS_ABLATIONS.items():
        recipe = runner.get_recipe(PAPER, **overrides)
        scores = _concatenate_scores(runner.score_recipe(recipe))
        change = Estimate(float(np.nanmax(np.abs(scores - full_scores))))
        result.add_metrics(name, [Metric(CLEAN, "largest_score_change", None, change)], recipe.seed)
    return result


def run_temporal(runner: ExperimentRunner) -> ExperimentResult:
    """Sweep the weight and the margin of the temporal loss."""
    variants = {
        f"weight_{weight:g}_margin_{margin:g}": {"temporal_weight": weight, "margin": margin}
        for weight, margin in _WEIGHTS_AND_MARGINS
    }
    return _measure_variants(runner, variants)


def run_vocabulary(runner: ExperimentRunner) -> ExperimentResult:
    """Sweep the size of the interpretation vocabulary, and measure each vocabulary's coverage."""
    recipe, train = runner.get_recipe(PAPER), runner.train.texts
    untruncated = train.views.map(
        lambda texts: build_vocabulary(texts, train.subjects, 1 << 30, recipe)
    )
    # Sizes above the number of distinct terms give the same features, and so share one run.
    max_size = max(len(untruncated.interpretation), recipe.interpretation_terms)
    variants = {
        f"terms_{size}": {"interpretation_terms": min(size, max_size)} for size in _VOCABULARY_SIZES
    }
    result = _measure_variants(runner, variants)
    sample = runner.train.sample_subjects(_MAX_COVERAGE_RECORDS).texts
    report_metrics = _measure_coverage(untruncated.report, recipe.report_terms, sample, "report")
    for name, size in zip(variants, _VOCABULARY_SIZES, strict=True):
        metrics = _measure_coverage(untruncated.interpretation, size, sample, "interpretation")
        result.add_metrics(name, metrics + report_metrics, recipe.seed)
    return result


def _measure_coverage(
    untruncated: Vocabulary, size: int, sample: TextBatch, view: str
) -> list[Metric]:
    """Measure the fraction of the total TF-IDF weight that is in the `size` most frequent terms."""
    term_count = len(untruncated.truncate(size))
    weights = untruncated.transform(sample.views.get(view))
    covered, total = (
        np.asarray(matrix.sum(axis=1)).ravel() for matrix in (weights[:, :term_count], weights)
    )
    coverage = Bootstrap(sample.subjects).estimate_ratio(covered, total, np.arange(len(total)))
    return [
        Metric(CLEAN, f"{view}_terms", None, Estimate(term_count)),
        Metric(CLEAN, f"{view}_coverage", None, coverage),
    ]


def _measure_variants(
    runner: ExperimentRunner, overrides_by_variant: Mapping[str, Mapping[str, float]]
) -> ExperimentResult:
    result = ExperimentResult()
    for name, overrides in overrides_by_variant.items():
        recipe = runner.get_recipe(PAPER, **overrides)
        metrics = compute_detection_metrics(runner.test, [runner.score_recipe(recipe)])
        result.add_metrics(name, metrics, recipe.seed)
    return result


def _concatenate_scores(run: StressTestScores) -> np.ndarray:
    return np.concatenate([run.clean, *run.stressed.values()])
