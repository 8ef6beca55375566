import math

import numpy as np
import pytest
import torch
from scipy import sparse

from shiftm3.config.recipes import RECIPES
from shiftm3.evaluation.metrics import compute_auroc
from shiftm3.model.encoders import LogRatioEncoder, compute_row_dots
from shiftm3.text.tokenizer import to_text_array
from shiftm3.training.default_network import (
    SparseTower,
    compute_alignment_loss,
    compute_similarities,
)
from shiftm3.training.fit import fit_model
from tests.support import builders


def test_alignment_loss_matches_a_worked_example():
    # With the label noise rate added, the likelihood ratios are 4 for positives and 1 for negatives.
    similarities = torch.log(torch.tensor([[3.99, 0.99], [0.99, 3.99]]))
    expected = -math.log(4 / 5) + math.log(1 + 4 / 4) + 4 * math.log(1 + 1 / 4)
    assert compute_alignment_loss(similarities) == pytest.approx(expected, rel=1e-5)


def test_exported_towers_match_torch_similarities_and_gradients():
    torch.manual_seed(0)
    features = sparse.random(6, 30, 0.3, "csr", np.float32, random_state=0)
    ngram_matrix = sparse.random(30, 9, 0.2, "csr", np.float32, random_state=1)
    towers = [SparseTower(30, 16, 4, 9, 0.5, matrix).eval() for matrix in (ngram_matrix, None)]
    inputs = [tower.compute_preactivations(features).detach().requires_grad_() for tower in towers]
    expected = compute_similarities(towers[0](inputs[0]), towers[1](inputs[1]), 14).diagonal()
    expected.sum().backward()

    encoder = LogRatioEncoder(towers[0].export(), towers[1].export(), 14.0)
    preactivations = encoder.towers.map(
        lambda tower: tower.compute_preactivations(features, np.arange(6))
    )
    actual = compute_row_dots(
        encoder.embed_interpretations(preactivations.interpretation),
        encoder.embed_reports(preactivations.report),
    )

    np.testing.assert_allclose(actual, expected.detach(), atol=1e-4)
    for gradient, tensor in zip(encoder.compute_gradients(preactivations), inputs, strict=True):
        np.testing.assert_allclose(gradient, tensor.grad, atol=1e-3)


def test_training_pairs_are_assigned_to_their_held_out_fold(default_model, training_records):
    texts = builders.to_text_batch(training_records)
    training_split = texts.take(np.flatnonzero(texts.subjects % 11 != 0))
    scorer = default_model.scorer

    folds = scorer.assign_folds(scorer.featurize(training_split.views))

    assert len(scorer.encoders) == 5
    np.testing.assert_array_equal(folds, training_split.subjects % 5)


def test_swaps_in_training_data_are_estimated_and_not_memorized(default_model, load_or_train):
    contaminated = builders.generate_frame(3000, seed=100, error_rate=0.03, splice_fraction=0)
    model = load_or_train(
        "contaminated",
        lambda: builders.train_model("default", contaminated, epochs=5, interpretation_terms=4000),
    )
    unseen = builders.generate_frame(4000, seed=101, error_rate=0.1, splice_fraction=0)

    def compute_flag_rate(records):
        p_values = model.screen_pairs(records.interpretation, records.report, 0).p_value
        return (p_values <= 0.01).mean()

    assert model.calibration.error_share == pytest.approx(0.03, abs=0.015)
    assert default_model.calibration.error_share < 0.005
    training_recall = compute_flag_rate(contaminated[contaminated.planted.notna()])
    assert training_recall > compute_flag_rate(unseen[unseen.planted.notna()]) - 0.1
    assert training_recall > 0.5
    assert 0.002 < compute_flag_rate(unseen[unseen.planted.isna()]) < 0.02


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_word_overlap_detects_swaps_of_out_of_vocabulary_words(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    records = builders.generate_frame(1000, seed=5).assign(subject_id=lambda rows: rows.record_id)
    records["interpretation"] = [f"takes drug{n} and dose{n} daily" for n in range(1000)]
    records["report"] = [f"medication drug{n}" for n in range(1000)]
    recipe = RECIPES["default"].model_copy(update={"epochs": 1})
    data = builders.make_training_data(records[:700], records[700:850], recipe)

    scorer = fit_model(data, recipe, device).scorer

    interpretations, reports = map(
        to_text_array, (records.interpretation[850:], records.report[850:])
    )
    clean_scores = scorer.compute_conflict_scores(interpretations, reports)
    swapped_scores = scorer.compute_conflict_scores(interpretations, reports[::-1])
    assert compute_auroc(clean_scores, swapped_scores) > 0.99
