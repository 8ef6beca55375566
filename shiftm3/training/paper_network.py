"""The paper's network and its four losses (sections 3.2 and 3.3). B is the batch size."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from shiftm3.config.recipes import Recipe
from shiftm3.training.hidden_layer import FeatureBatch, HiddenLayer


def _create_tower(term_count: int, recipe: Recipe) -> nn.Sequential:
    return nn.Sequential(
        HiddenLayer(term_count, recipe.hidden_size, recipe.dropout),
        nn.Linear(recipe.hidden_size, recipe.embedding_size),
    )


class IdentityStream(nn.Module):
    """The stream used for scoring. Returns the cosine of each interpretation with each report."""

    def __init__(self, interpretation_terms: int, report_terms: int, recipe: Recipe) -> None:
        super().__init__()
        self.interpretation = _create_tower(interpretation_terms, recipe)
        self.report = _create_tower(report_terms, recipe)

    def forward(self, interpretations: FeatureBatch, reports: FeatureBatch) -> Tensor:
        embeddings = F.normalize(self.interpretation(interpretations))  # (B, 128)
        return embeddings @ F.normalize(self.report(reports)).T  # (B, B)


class TaskStream(nn.Module):
    """The classifier of the weak label. Returns one logit per record."""

    def __init__(self, interpretation_terms: int, report_terms: int, recipe: Recipe) -> None:
        super().__init__()
        self.interpretation = _create_tower(interpretation_terms, recipe)
        self.report = _create_tower(report_terms, recipe)
        self.classifier = nn.Sequential(
            nn.Linear(2 * recipe.embedding_size, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, interpretations: FeatureBatch, reports: FeatureBatch) -> Tensor:
        embeddings = [self.interpretation(interpretations), self.report(reports)]  # 2 x (B, 128)
        return self.classifier(torch.cat(embeddings, 1)).squeeze(1)  # (B,)


class PaperNetwork(nn.Module):
    """Two streams that share no parameter and no loss."""

    def __init__(self, interpretation_terms: int, report_terms: int, recipe: Recipe) -> None:
        super().__init__()
        self.identity = IdentityStream(interpretation_terms, report_terms, recipe)
        self.task = TaskStream(interpretation_terms, report_terms, recipe)


def compute_task_loss(logits: Tensor, labels: Tensor, recipe: Recipe) -> Tensor:
    return recipe.task_weight * F.binary_cross_entropy_with_logits(logits, labels)


class IdentityLosses(NamedTuple):
    contrastive: Tensor
    temporal: Tensor
    swap: Tensor

    def compute_weighted_sum(self, recipe: Recipe) -> Tensor:
        return (
            recipe.contrastive_weight * self.contrastive
            + recipe.temporal_weight * self.temporal
            + recipe.swap_weight * self.swap
        )


def compute_identity_losses(cosine: Tensor, subjects: Tensor, margin: float) -> IdentityLosses:
    """Compute the identity stream's losses from `cosine`, (B, B), and `subjects`, (B,).

    No control flow depends on a tensor's value, so a GPU never synchronizes with the host.
    """
    with torch.no_grad():  # select the pairs first, so that few operations need a gradient
        rows = torch.arange(len(cosine), device=cosine.device)
        hardest_negatives = cosine.clone().fill_diagonal_(-torch.inf).max(dim=1).indices
        report_indices = torch.stack([rows, hardest_negatives, rows.roll(-1)], dim=1)  # (B, 3)
        revisit_weights = (subjects[:, None] == subjects).fill_diagonal_(False).float()  # (B, B)
        ordered_pair_count = revisit_weights.sum()  # two for each pair of visits
        revisit_weights *= (ordered_pair_count >= 4) / (2 * ordered_pair_count.clamp(min=1))
    distances = 1 - cosine  # (B, B); the conflict score is half the distance
    positive, hardest_negative, swapped = distances.gather(1, report_indices).unbind(1)
    return IdentityLosses(
        contrastive=(positive.square() + F.relu(margin - hardest_negative).square()).mean(),
        temporal=distances.flatten() @ revisit_weights.flatten(),
        swap=F.relu(margin - swapped / 2).mean(),
    )
