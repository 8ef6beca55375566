"""Logistic regressions on the encoders' outputs, fitted on validation records and injected errors."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional as F

from shiftm3.model.default_scorer import DefaultScorer
from shiftm3.model.matcher import Matcher, compute_profiles, split_profiles
from shiftm3.model.overlap import SKETCH_SIZE
from shiftm3.model.pair_features import is_scorable
from shiftm3.model.scorer import Scorer
from shiftm3.text.error_injection import draw_donors, splice_texts
from shiftm3.text.text_batch import TextBatch, iter_text_slices
from shiftm3.text.tokenizer import iter_batch_slices, tokenize
from shiftm3.training.loop import use_single_thread

_LABEL_NOISE_RATE = 0.01  # the assumed probability that a validation record is mismatched


def fit_fusion_weights(
    scorer: DefaultScorer, validation: TextBatch, splice_prior: float, rng: np.random.Generator
) -> np.ndarray:
    """Return (error kinds, fusion inputs): the weights of the log-odds of each kind of error.

    The kinds are a swapped report, and a spliced first or second half of the interpretation.
    `splice_prior` is the prior probability of each kind of splice, given an error.
    """
    record_count = len(validation.subjects)
    draw_count = int(np.clip(8_000 // record_count, 1, 20))
    inputs_by_variant: list[list[np.ndarray]] = [[], [], [], []]
    for _ in range(draw_count):
        rows, donors = draw_donors(validation.subjects, rng)
        original, donor = validation.take(rows), validation.take(donors)
        cut_fractions = rng.uniform(0.35, 0.65, len(rows))
        first_spliced = splice_texts(donor.interpretations, original.interpretations, cut_fractions)
        second_spliced = splice_texts(
            original.interpretations, donor.interpretations, cut_fractions
        )
        variants = (
            original,
            original._replace(reports=donor.reports),
            original._replace(interpretations=first_spliced),
            original._replace(interpretations=second_spliced),
        )
        folds = rng.integers(len(scorer.encoders), size=len(rows))
        for variant_inputs, variant in zip(inputs_by_variant, variants, strict=True):
            for row_slice, texts in iter_text_slices(variant.views):
                pairs = scorer.featurize(texts)
                inputs, _ = scorer.compute_fusion_inputs(pairs, folds[row_slice])
                variant_inputs.append(np.column_stack(inputs)[is_scorable(pairs)])
    clean, *error_kinds = map(np.concatenate, inputs_by_variant)
    weights = np.stack([_fit_log_odds(clean, errors, record_count) for errors in error_kinds])
    weights[:, -1] += np.log([1 - 2 * splice_prior, splice_prior, splice_prior])
    return weights


def fit_matcher(
    scorer: Scorer, validation: TextBatch, training_sample: TextBatch, rng: np.random.Generator
) -> Matcher:
    """Fit the matcher's weights on `validation`, and its report frequencies on `training_sample`."""
    record_count = len(validation.subjects)
    profile_batches = [
        compute_profiles(scorer, scorer.featurize(texts))
        for _, texts in iter_text_slices(validation.views)
    ]
    profiles = split_profiles(np.concatenate(profile_batches).astype(np.float32))

    def compute_inputs(rows: np.ndarray, report_rows: np.ndarray) -> np.ndarray:
        """Return (pairs, 3): the encoders' mean similarity, the sketch cosine, and 1."""
        products = profiles.interpretation[rows] * profiles.report[report_rows]
        similarities = products[:, :-SKETCH_SIZE].sum(axis=1) / len(scorer.encoders)
        sketch_cosines = products[:, -SKETCH_SIZE:].sum(axis=1)
        return np.column_stack([similarities, sketch_cosines, np.ones(len(rows))])

    swapped = np.vstack([compute_inputs(*draw_donors(validation.subjects, rng)) for _ in range(5)])
    clean = compute_inputs(np.arange(record_count), np.arange(record_count))
    profile_weights, signature_weights = (
        -_fit_log_odds(clean[:, columns], swapped[:, columns], record_count)
        for columns in ([0, 1, 2], [0, 2])
    )
    frequencies = _compute_report_frequencies(scorer, training_sample)
    return Matcher(len(scorer.encoders), profile_weights, signature_weights, *frequencies)


def _compute_report_frequencies(scorer: Scorer, texts: TextBatch) -> tuple[np.ndarray, np.ndarray]:
    """Return the fingerprints of repeated reports, and their frequencies, then a unique report's."""
    style = scorer.vocabularies.report.style
    batches = [
        tokenize(texts.reports[rows], style).fingerprints
        for rows in iter_batch_slices(texts.reports)
    ]
    fingerprints, counts = np.unique(np.concatenate(batches).view(np.int64), return_counts=True)
    return fingerprints[counts > 1], np.append(counts[counts > 1], 1) / counts.sum()


def _fit_log_odds(clean: np.ndarray, errors: np.ndarray, record_count: int) -> np.ndarray:
    """Fit a class-balanced logistic regression that allows for label noise in `clean`.

    Both arrays are (rows, inputs), and the last input is the constant 1. The L2 penalty is inversely
    proportional to `record_count`, the number of independent records that the rows come from.
    """
    inputs = np.vstack([clean, errors]).astype(np.float64)
    means = inputs.mean(axis=0)
    # A nearly constant input, such as the length of a templated text, must not get a huge weight.
    scales = np.maximum(inputs.std(axis=0), 0.2 * np.abs(means)) + 1e-6
    means[-1], scales[-1] = 0, 1
    negatives, positives = torch.from_numpy((inputs - means) / scales).split(
        [len(clean), len(errors)]
    )
    weights = torch.zeros(inputs.shape[1], dtype=torch.float64, requires_grad=True)

    def compute_loss() -> torch.Tensor:
        clean_probabilities = torch.sigmoid(-negatives @ weights)
        likelihoods = _LABEL_NOISE_RATE + (1 - _LABEL_NOISE_RATE) * clean_probabilities
        log_loss = -likelihoods.log().mean() + F.softplus(-positives @ weights).mean()
        return log_loss + weights[:-1].square().sum() / record_count

    _minimize_loss(compute_loss, weights)
    unscaled_weights = weights.detach().numpy() / scales
    unscaled_weights[-1] -= unscaled_weights @ means
    return unscaled_weights


@use_single_thread()
def _minimize_loss(compute_loss: Callable[[], torch.Tensor], weights: torch.Tensor) -> None:
    """Optimize `weights` in place with L-BFGS."""
    optimizer = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def backpropagate_loss() -> torch.Tensor:
        optimizer.zero_grad()
        loss = compute_loss()
        loss.backward()
        return loss

    optimizer.step(backpropagate_loss)
