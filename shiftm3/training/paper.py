"""The trainer of the paper's network, and the export of its identity stream."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from shiftm3.config.recipes import Recipe
from shiftm3.model.encoders import CosineEncoder
from shiftm3.model.towers import Tower
from shiftm3.training.cuda_graph import TrainingStep, run_steps_as_graph
from shiftm3.training.data import TrainingData
from shiftm3.training.hidden_layer import FeatureBatch, HiddenLayer, SparseRows
from shiftm3.training.loop import (
    get_batch_offsets,
    iter_shuffled_batches,
    run_in_parallel,
    to_numpy,
    use_seed,
)
from shiftm3.training.paper_network import PaperNetwork, compute_identity_losses, compute_task_loss

logger = logging.getLogger(__name__)


def train_paper_network(data: TrainingData, recipe: Recipe, device: torch.device) -> PaperNetwork:
    """Train both streams concurrently, and return the network in evaluation mode.

    This equals training on the sum of their losses, because the streams share no parameter and Adam
    updates each parameter independently.
    """
    loaders = data.matrices.map(lambda matrix: _build_batch_loader(matrix, device))
    labels = torch.tensor(data.abnormal, dtype=torch.float32, device=device)
    subjects = torch.tensor(data.subjects, device=device)
    with use_seed(recipe.seed):
        network = PaperNetwork(data.interpretations.shape[1], data.reports.shape[1], recipe)
    network.to(device)
    temporal_batch_count = torch.zeros((), device=device)

    def compute_identity_stream_loss(batch: Tensor) -> Tensor:
        cosine = network.identity(loaders.interpretation(batch), loaders.report(batch))
        losses = compute_identity_losses(cosine, subjects[batch], recipe.margin)
        temporal_batch_count.add_(losses.temporal.detach() > 0)
        return losses.compute_weighted_sum(recipe)

    def compute_task_stream_loss(batch: Tensor) -> Tensor:
        logits = network.task(loaders.interpretation(batch), loaders.report(batch))
        return compute_task_loss(logits, labels[batch], recipe)

    steps = [
        _build_training_step(network.identity, compute_identity_stream_loss, recipe, device),
        _build_training_step(network.task, compute_task_stream_loss, recipe, device),
    ]

    def iter_batches() -> Iterator[np.ndarray]:
        rows, rng = np.arange(len(labels)), np.random.default_rng(recipe.seed)
        return iter_shuffled_batches(rows, recipe.batch_size, recipe.epochs, rng, "Training")

    def train_stream(step: TrainingStep) -> None:
        for rows in iter_batches():
            step(torch.from_numpy(rows))

    if device.type == "cuda":
        run_steps_as_graph(steps, iter_batches(), recipe.batch_size, recipe.seed, device)
    else:
        run_in_parallel([partial(train_stream, step) for step in steps])
    batch_count = recipe.epochs * len(get_batch_offsets(len(labels), recipe.batch_size))
    temporal_percentage = 100 * temporal_batch_count / batch_count
    logger.info("The temporal loss was active in %.1f%% of batches.", temporal_percentage)
    return network.eval()


def export_identity_stream(network: PaperNetwork) -> CosineEncoder:
    """Convert the identity stream to the NumPy encoder that is used for inference."""
    stream = network.identity
    return CosineEncoder(_export_tower(stream.interpretation), _export_tower(stream.report))


def _build_training_step(
    stream: nn.Module,
    compute_loss: Callable[[Tensor], Tensor],
    recipe: Recipe,
    device: torch.device,
) -> TrainingStep:
    parameters = list(stream.parameters())
    optimizer = torch.optim.Adam(
        parameters, recipe.learning_rate, fused=True, capturable=device.type == "cuda"
    )

    def run_step(batch: Tensor) -> None:
        # Unlike `backward`, this does not need to zero and accumulate the gradients.
        gradients = torch.autograd.grad(compute_loss(batch), parameters)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
        optimizer.step()

    return run_step


def _export_tower(tower: nn.Sequential) -> Tower:
    """Convert `tower` to NumPy, with BatchNorm folded into the output layer."""
    hidden_layer, output_layer = tower
    assert isinstance(hidden_layer, HiddenLayer)
    assert isinstance(output_layer, nn.Linear)
    scale, shift = hidden_layer.compute_batch_norm_affine()
    return Tower(
        hidden_weights=to_numpy(hidden_layer.weight),
        hidden_scales=np.ones(len(hidden_layer.weight), np.float32),
        hidden_bias=to_numpy(hidden_layer.bias),
        output_weights=to_numpy((output_layer.weight * scale).T),
        output_bias=to_numpy(output_layer.bias + output_layer.weight @ shift),
    )


def _build_batch_loader(
    matrix: sparse.csr_matrix, device: torch.device
) -> Callable[[Tensor], FeatureBatch]:
    """Return a function from row indices to features. On a GPU, it indexes a dense copy of `matrix`."""
    csr = matrix.indptr, matrix.indices, matrix.data
    if device.type == "cpu":
        return lambda batch: SparseRows(csr, batch.numpy())
    indptr, indices, values = (torch.tensor(array, device=device) for array in csr)
    dense = torch.zeros(matrix.shape, device=device)
    dense[torch.repeat_interleave(indptr.diff()), indices] = values
    return lambda batch: dense[batch]
