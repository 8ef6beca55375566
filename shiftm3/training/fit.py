"""Fitting a calibrated model from features, for any recipe."""

from dataclasses import replace

import numpy as np
import torch

from shiftm3.config.recipes import DEFAULT_FAMILY, PAPER_FAMILY, Recipe
from shiftm3.model.calibration import Calibration
from shiftm3.model.model import Model
from shiftm3.model.paper_scorer import PaperScorer
from shiftm3.model.scorer import Scorer
from shiftm3.text.error_injection import draw_donors
from shiftm3.text.text_batch import TextBatch
from shiftm3.training.data import TrainingData
from shiftm3.training.default_trainer import assign_subject_folds, train_encoders
from shiftm3.training.loop import choose_device
from shiftm3.training.paper import export_identity_stream, train_paper_network
from shiftm3.training.regressions import fit_fusion_weights, fit_matcher

_MAX_REGRESSION_RECORDS = 10_000


def fit_model(data: TrainingData, recipe: Recipe, device_name: str = "auto") -> Model:
    """Train the scorer of the recipe's family, calibrate it, and fit the matcher."""
    device, rng = choose_device(device_name), np.random.default_rng(recipe.seed)
    regression_rows = rng.permutation(len(data.validation.subjects))[:_MAX_REGRESSION_RECORDS]
    regression_records = data.validation.take(regression_rows)
    scorer, calibration = _TRAINERS[recipe.family](data, regression_records, recipe, device, rng)
    matcher = fit_matcher(scorer, regression_records, data.training_sample, rng)
    return Model(recipe, scorer, calibration, matcher)


def _fit_paper_scorer(
    data: TrainingData,
    regression_records: TextBatch,
    recipe: Recipe,
    device: torch.device,
    rng: np.random.Generator,
) -> tuple[Scorer, Calibration]:
    """Train the paper's network, and calibrate on the validation records as the paper does."""
    encoder = export_identity_stream(train_paper_network(data, recipe, device))
    scorer = PaperScorer(data.vocabularies, (encoder,))
    scores = _compute_calibration_scores(scorer, data.validation, rng)
    return scorer, Calibration.fit(*scores, correct_contamination=False)


def _fit_default_scorer(
    data: TrainingData,
    regression_records: TextBatch,
    recipe: Recipe,
    device: torch.device,
    rng: np.random.Generator,
) -> tuple[Scorer, Calibration]:
    """Train the encoders and the fusion, and calibrate on out-of-fold training scores.

    The validation records cannot calibrate, because they select the hyperparameters and fit the
    fusion weights.
    """
    scorer = train_encoders(data, recipe, device)
    splice_prior = 0.05 if data.has_long_interpretations else 0.005
    fusion_weights = fit_fusion_weights(scorer, regression_records, splice_prior, rng)
    scorer = replace(scorer, fusion_weights=fusion_weights)
    scores = _compute_calibration_scores(scorer, data.training_sample, rng)
    return scorer, Calibration.fit(*scores, correct_contamination=True)


_TRAINERS = {PAPER_FAMILY: _fit_paper_scorer, DEFAULT_FAMILY: _fit_default_scorer}


def _compute_calibration_scores(
    scorer: Scorer, texts: TextBatch, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the conflict scores of `texts`, and of swaps injected within each fold."""
    folds = assign_subject_folds(texts.subjects, len(scorer.encoders))
    observed_scores = scorer.compute_conflict_scores(texts.interpretations, texts.reports, folds)
    draw_count = int(np.clip(20_000 // len(folds), 1, 10))
    swapped_scores = []
    for fold in np.unique(folds):
        fold_texts = texts.take(np.flatnonzero(folds == fold))
        for _ in range(draw_count):
            rows, donors = draw_donors(fold_texts.subjects, rng)
            views = fold_texts.interpretations.take(rows), fold_texts.reports.take(donors)
            swapped_scores.append(scorer.compute_conflict_scores(*views, np.full(len(rows), fold)))
    return observed_scores, np.concatenate(swapped_scores)
