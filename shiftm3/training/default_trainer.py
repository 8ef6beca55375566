"""The default recipe's trainer: one dual encoder per fold of subjects, trained on the others."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from shiftm3.config.recipes import Recipe
from shiftm3.evaluation.metrics import compute_auroc
from shiftm3.model.default_scorer import DefaultScorer, FusionInputs, build_held_out_index
from shiftm3.model.encoders import LogRatioEncoder
from shiftm3.text.error_injection import draw_donors
from shiftm3.text.text_batch import ByView
from shiftm3.training.augmentation import apply_term_dropout, sample_excerpts
from shiftm3.training.data import LONG_TEXT_TERMS, TrainingData
from shiftm3.training.default_network import (
    SparseTower,
    build_char_ngram_matrix,
    compute_alignment_loss,
    compute_similarities,
)
from shiftm3.training.loop import iter_shuffled_batches, run_in_parallel, use_seed

# From this size, training time matters more than data efficiency: there are two folds instead of
# five, no hyperparameter search and no character n-grams.
_LARGE_TABLE_RECORDS = 30_000
_MAX_RECORDS_PER_EPOCH = 25_000  # larger training sets get proportionally fewer epochs


class _Hyperparameters(NamedTuple):
    dropout: float  # of hidden units; the rate of term dropout is half of it
    scale: float  # the factor of the cosine in the similarity


def assign_subject_folds(subjects: np.ndarray, fold_count: int) -> np.ndarray:
    return subjects % fold_count


def train_encoders(data: TrainingData, recipe: Recipe, device: torch.device) -> DefaultScorer:
    """Train one encoder per fold, and return them as a scorer whose fusion weights are zero.

    For a small table, the first fold's validation AUROC selects the hyperparameters.
    """
    is_small = len(data.subjects) < _LARGE_TABLE_RECORDS
    fold_count = 5 if is_small else 2
    folds = assign_subject_folds(data.subjects, fold_count)

    def train_fold(fold: int, hyperparameters: _Hyperparameters) -> LogRatioEncoder:
        rows, seed = np.flatnonzero(folds != fold), recipe.seed * fold_count + fold
        title = f"Training encoder {fold + 1} of {fold_count}"
        return _train_encoder(data, rows, recipe, hyperparameters, device, seed, title)

    best = _Hyperparameters(recipe.dropout / 4, 14.0)
    encoders: list[LogRatioEncoder] = []
    if is_small:
        grid = [_Hyperparameters(recipe.dropout, 14.0), _Hyperparameters(recipe.dropout, 6.0), best]
        candidates = run_in_parallel([partial(train_fold, 0, point) for point in grid])
        best_index = np.argmax([_compute_validation_auroc(data, encoder) for encoder in candidates])
        best, encoders = grid[best_index], [candidates[best_index]]
    remaining_folds = range(len(encoders), fold_count)
    encoders += run_in_parallel([partial(train_fold, fold, best) for fold in remaining_folds])
    held_out_index = build_held_out_index(data.fingerprints, folds)
    fusion_weights = np.zeros((1, len(FusionInputs._fields)))
    return DefaultScorer(data.vocabularies, tuple(encoders), fusion_weights, held_out_index)


def _compute_validation_auroc(data: TrainingData, encoder: LogRatioEncoder) -> float:
    """Return the AUROC of `encoder` for swaps injected into the validation records."""
    subjects, texts = data.validation.subjects, data.validation.views
    rows = np.arange(len(subjects))
    halves = data.vocabularies.interpretation.transform(texts.interpretation, parts=2)
    first_half, second_half = (
        encoder.interpretation.compute_preactivations(halves, 2 * rows + half) for half in (0, 1)
    )
    interpretations = encoder.embed_interpretations(first_half + second_half)
    report_features = data.vocabularies.report.transform(texts.report)
    reports = encoder.embed_reports(encoder.report.compute_preactivations(report_features, rows))
    rng = np.random.default_rng(0)
    swaps = [draw_donors(subjects, rng) for _ in range(20)]
    swapped_similarities = np.concatenate(
        [
            (interpretations[recipients] * reports[donors]).sum(axis=1)
            for recipients, donors in swaps
        ]
    )
    return compute_auroc(-(interpretations * reports).sum(axis=1), -swapped_similarities)


def _train_encoder(
    data: TrainingData,
    rows: np.ndarray,
    recipe: Recipe,
    hyperparameters: _Hyperparameters,
    device: torch.device,
    seed: int,
    title: str,
) -> LogRatioEncoder:
    """Train a dual encoder on the records at `rows`, and export it with int8 hidden weights."""
    dropout, scale = hyperparameters
    with use_seed(seed):
        towers = ByView.build(lambda view: _create_tower(data, view, recipe, dropout).to(device))
    rng = np.random.default_rng(seed)
    epochs = min(recipe.epochs, math.ceil(recipe.epochs * _MAX_RECORDS_PER_EPOCH / len(rows)))
    batch_size = min(recipe.batch_size, max(len(rows) // 8, 2))
    parameters = [parameter for tower in towers for parameter in tower.parameters()]
    optimizer = torch.optim.AdamW(parameters, recipe.learning_rate, fused=True)
    step_count = epochs * math.ceil(len(rows) / batch_size)
    # Linear warm-up for the first tenth of the steps, then linear decay.
    scheduler = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1) / step_count, (1 - step / step_count) / 0.9)
    )
    for batch in iter_shuffled_batches(rows, batch_size, epochs, rng, title):
        segments = _compute_segment_preactivations(towers.interpretation, data, batch, rng)
        report_features = apply_term_dropout(data.reports[batch], dropout / 2, rng)
        reports = towers.report(towers.report.compute_preactivations(report_features))
        similarities = compute_similarities(towers.interpretation(segments), reports, scale)
        loss = compute_alignment_loss(similarities).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        scheduler.step()
    exported = towers.map(lambda tower: tower.export().quantize())
    return LogRatioEncoder(exported.interpretation, exported.report, scale)


def _create_tower(data: TrainingData, view: str, recipe: Recipe, dropout: float) -> SparseTower:
    vocabulary, record_count = data.vocabularies.get(view), len(data.subjects)
    mean_term_count = data.matrices.get(view).nnz / record_count
    divisor = 2 if data.has_long_interpretations else 1  # smaller towers keep scoring fast
    uses_ngrams = record_count < _LARGE_TABLE_RECORDS and mean_term_count <= LONG_TEXT_TERMS
    return SparseTower(
        term_count=len(vocabulary),
        hidden_size=math.ceil(recipe.hidden_size / divisor),
        embedding_size=math.ceil(recipe.embedding_size / divisor),
        mean_term_count=mean_term_count,
        dropout=dropout,
        ngram_matrix=build_char_ngram_matrix(vocabulary) if uses_ngrams else None,
    )


def _compute_segment_preactivations(
    tower: SparseTower, data: TrainingData, batch: np.ndarray, rng: np.random.Generator
) -> torch.Tensor:
    """Return (segments, B, hidden): the whole interpretation and, if long, its halves and an excerpt.

    The excerpt trains the tower on a few words without their context. For short texts, training on
    segments only lowers the accuracy on the whole text.
    """
    halves = data.interpretations[np.concatenate([2 * batch, 2 * batch + 1])]
    if not data.has_long_interpretations:
        first_half, second_half = tower.compute_preactivations(halves).chunk(2)
        return (first_half + second_half)[None]
    features = sparse.vstack([halves, sample_excerpts(halves, rng)], format="csr")
    first_half, second_half, excerpt = tower.compute_preactivations(features).chunk(3)
    return torch.stack([first_half + second_half, 2 * first_half, 2 * second_half, excerpt])
