import math

import numpy as np
import pytest
import torch

from shiftm3.config.recipes import RECIPES
from shiftm3.model.paper_scorer import PaperScorer
from shiftm3.training.hidden_layer import SparseRows
from shiftm3.training.loop import use_seed
from shiftm3.training.paper import export_identity_stream, train_paper_network
from shiftm3.training.paper_network import PaperNetwork, compute_identity_losses, compute_task_loss
from tests.support import builders

COSINE = torch.tensor(
    [
        [0.9, 0.8, 0.0, -0.2],
        [0.2, 0.5, 0.6, 0.1],
        [-1.0, 0.3, 1.0, 0.4],
        [-0.4, 0.7, 0.2, 0.0],
    ]
)


def compute_example_losses(subjects):
    return compute_identity_losses(COSINE, torch.tensor(subjects), margin=0.5)


def test_parameter_count_matches_the_paper():
    network = PaperNetwork(500, 325, RECIPES["paper"])
    assert sum(parameter.numel() for parameter in network.parameters()) == 573_569


def test_task_loss_matches_a_worked_example():
    logits, labels = (
        torch.tensor([0.0, math.log(3), 0.0, math.log(3)]),
        torch.tensor([1.0, 1, 0, 0]),
    )
    # The predicted probabilities of the true labels are 1/2, 3/4, 1/2 and 1/4.
    expected = -math.log(1 / 2 * 3 / 4 * 1 / 2 * 1 / 4) / 4
    assert compute_task_loss(logits, labels, RECIPES["paper"]) == pytest.approx(expected)


def test_identity_losses_match_a_worked_example():
    losses = compute_example_losses([1, 1, 2, 2])
    # Distances of the positives: 0.1, 0.5, 0 and 1. Of the hardest negatives: 0.2, 0.4, 0.6 and 0.3.
    assert losses.contrastive == pytest.approx((0.01 + 0.25 + 0 + 1) / 4 + (0.09 + 0.01 + 0.04) / 4)
    # Conflict scores across the visits of one subject: 0.1, 0.4, 0.3 and 0.4.
    assert losses.temporal == pytest.approx(0.3)
    # Conflict scores with the next record's report: 0.1, 0.2, 0.3 and 0.7.
    assert losses.swap == pytest.approx((0.4 + 0.3 + 0.2 + 0) / 4)
    weights = {"contrastive_weight": 2, "temporal_weight": 3, "swap_weight": 5}
    actual = losses.compute_weighted_sum(RECIPES["paper"].model_copy(update=weights))
    assert actual == pytest.approx(2 * 0.35 + 3 * 0.3 + 5 * 0.225)
    actual = losses.compute_weighted_sum(RECIPES["paper-high-revisit"])
    assert actual == pytest.approx(0.35 + 0.3 + 0.225)


@pytest.mark.parametrize("subjects", [[1, 2, 3, 4], [1, 1, 2, 3]])
def test_temporal_loss_is_zero_with_fewer_than_two_visit_pairs(subjects):
    assert compute_example_losses(subjects).temporal == 0


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_exported_identity_stream_matches_the_network(training_records, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    recipe = RECIPES["paper"].model_copy(update={"epochs": 2})
    data = builders.make_training_data(training_records, training_records[:10], recipe)
    network = train_paper_network(data, recipe, torch.device(device)).cpu()

    scorer = PaperScorer(data.vocabularies, (export_identity_stream(network),))
    actual = scorer.compute_conflict_scores(*data.training_sample.views)

    with torch.no_grad():
        cosine = network.identity(*(torch.tensor(matrix.toarray()) for matrix in data.matrices))
    np.testing.assert_allclose(actual, (1 - cosine.diagonal()) / 2, atol=1e-5)
    assert cosine.diagonal().mean() > cosine.mean() + 0.1


def test_concurrent_training_matches_one_loop_over_the_summed_losses(training_records):
    recipe = RECIPES["paper"].model_copy(update={"epochs": 1})
    data = builders.make_training_data(training_records[:500], training_records[:10], recipe)
    with use_seed(recipe.seed):
        expected = PaperNetwork(*map(len, data.vocabularies), recipe)
    optimizer = torch.optim.Adam(expected.parameters(), recipe.learning_rate, fused=True)
    shuffled_rows = np.random.default_rng(recipe.seed).permutation(len(data.subjects))
    for rows in np.split(shuffled_rows, range(128, len(shuffled_rows), 128)):
        views = [SparseRows((csr.indptr, csr.indices, csr.data), rows) for csr in data.matrices]
        subjects, labels = torch.tensor(data.subjects[rows]), torch.tensor(data.abnormal[rows])
        identity_losses = compute_identity_losses(
            expected.identity(*views), subjects, recipe.margin
        )
        task_loss = compute_task_loss(expected.task(*views), labels.float(), recipe)
        optimizer.zero_grad()
        (identity_losses.compute_weighted_sum(recipe) + task_loss).backward()
        optimizer.step()

    actual = train_paper_network(data, recipe, torch.device("cpu"))

    torch.testing.assert_close(actual.state_dict(), expected.state_dict())
