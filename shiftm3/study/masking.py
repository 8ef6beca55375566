"""The `masking` experiment, which tests whether the paper's model relies on lexical overlap."""

import functools

import numpy as np
import pyarrow as pa

from shiftm3.evaluation.detection import CLEAN, Metric, compute_detection_metrics
from shiftm3.evaluation.metrics import Bootstrap, Estimate
from shiftm3.model.paper_scorer import PaperScorer
from shiftm3.study.results import PAPER, PAPER_RATE, ExperimentResult
from shiftm3.study.runner import ExperimentRunner
from shiftm3.study.text_scores import run_text_stress_test
from shiftm3.text.text_batch import ByView
from shiftm3.text.vocabulary import both_have_terms


def run_masking(runner: ExperimentRunner) -> ExperimentResult:
    """Compare unmasked scores with masked ones, which are calibrated on masked validation records."""
    recipe, result = runner.get_recipe(PAPER), ExperimentResult()
    scorer = runner.get_model(recipe).scorer
    assert isinstance(scorer, PaperScorer)
    score_masked = functools.partial(compute_masked_scores, scorer)
    runs_by_variant = {
        "original": runner.score_recipe(recipe),
        "masked": run_text_stress_test(score_masked, runner.validation, runner.test),
    }
    bootstrap = Bootstrap(runner.test.clean.subjects)
    for name, run in runs_by_variant.items():
        scorable, calibration = np.flatnonzero(~np.isnan(run.clean)), run.calibration
        highest_unflagged = calibration.scores[calibration.survival_function[:-1] > PAPER_RATE][-1]
        metrics = [
            *compute_detection_metrics(runner.test, [run]),
            Metric(
                CLEAN, "mean_score", None, bootstrap.estimate_mean(run.clean[scorable], scorable)
            ),
            Metric(CLEAN, "threshold", PAPER_RATE, Estimate(float(highest_unflagged))),
        ]
        result.add_metrics(name, metrics, recipe.seed)
    return result


def compute_masked_scores(
    scorer: PaperScorer, interpretations: pa.Array, reports: pa.Array
) -> np.ndarray:
    """Score each pair with the terms that its two views share set to zero in both.

    Terms are matched by hash, not by column index. The masked vectors are not renormalized.
    """
    left_vocabulary = scorer.vocabularies.interpretation
    right_vocabulary = scorer.vocabularies.report
    left, right = left_vocabulary.transform(interpretations), right_vocabulary.transform(reports)
    is_scorable = both_have_terms(left, right)

    # Encode each nonzero (row, term) as one integer, using term ids common to both vocabularies.
    term_hashes = np.concatenate([left_vocabulary.keys, right_vocabulary.keys])
    _, term_ids = np.unique(term_hashes, return_inverse=True)
    ids_by_view = np.split(term_ids, [len(left_vocabulary)])
    left_entries, right_entries = (
        matrix.tocoo().row.astype(np.int64) * len(term_ids) + column_ids[matrix.indices]
        for matrix, column_ids in zip((left, right), ids_by_view, strict=True)
    )
    left.data[np.isin(left_entries, right_entries)] = 0
    right.data[np.isin(right_entries, left_entries)] = 0
    return np.where(is_scorable, scorer.score_matrices(ByView(left, right)), np.nan)
