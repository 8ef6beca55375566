"""The default recipe's towers and loss. B is the batch size, and E the embedding size."""

import math
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor, nn
from torch.nn import functional as F

from shiftm3.model.towers import Tower
from shiftm3.text.vocabulary import Vocabulary
from shiftm3.training.dropout import Dropout
from shiftm3.training.loop import to_numpy

_NEGATIVE_WEIGHT = 4  # the total weight of a pair's negatives, relative to the pair itself
_LABEL_NOISE_RATE = 0.01  # the assumed probability that a training record is mismatched


class SparseTower(nn.Module):
    """A tower over sparse term features. Its outputs are an embedding and, last, a bias.

    With `ngram_matrix`, a word's weights are its own plus those of its character 4-grams, so that
    inflections, compounds and typos share parameters. `export` sums them.
    """

    def __init__(
        self,
        term_count: int,
        hidden_size: int,
        embedding_size: int,
        mean_term_count: float,
        dropout: float,
        ngram_matrix: sparse.csr_matrix | None,
    ) -> None:
        super().__init__()
        self.input_scale = 1.2 / math.sqrt(max(mean_term_count, 1))  # about unit norm per text
        self.ngram_matrix = ngram_matrix
        ngram_count = 0 if ngram_matrix is None else ngram_matrix.shape[1]
        self.term_weights = nn.Parameter(0.1 * torch.randn(term_count, hidden_size))
        self.ngram_weights = nn.Parameter(0.1 * torch.randn(ngram_count, hidden_size))
        self.bias = nn.Parameter(torch.zeros(hidden_size))
        self.head = nn.Sequential(
            nn.ReLU(), Dropout(dropout), nn.Linear(hidden_size, embedding_size + 1)
        )

    def compute_hidden_weights(self) -> Tensor:
        """Return (terms, hidden): each term's weights, including those of its n-grams."""
        if self.ngram_matrix is None:
            return self.term_weights
        return self.term_weights + _multiply_sparse(self.ngram_matrix, self.ngram_weights)

    def compute_preactivations(self, features: sparse.csr_matrix) -> Tensor:
        """Apply the hidden layer, without its bias: (B, terms) -> (B, hidden)."""
        return self.input_scale * _multiply_sparse(features, self.compute_hidden_weights())

    def forward(self, preactivations: Tensor) -> Tensor:
        return self.head(preactivations + self.bias)  # (..., hidden) -> (..., E + 1)

    def export(self) -> Tower:
        """Convert to the NumPy tower that is used for inference."""
        output_layer = self.head[-1].state_dict()
        return Tower(
            hidden_weights=to_numpy(self.compute_hidden_weights()),
            hidden_scales=to_numpy(torch.full((len(self.term_weights),), self.input_scale)),
            hidden_bias=to_numpy(self.bias),
            output_weights=to_numpy(output_layer["weight"].T),
            output_bias=to_numpy(output_layer["bias"]),
        )


def build_char_ngram_matrix(vocabulary: Vocabulary) -> sparse.csr_matrix | None:
    """Return (terms, n-grams) for the character 4-grams that words share, or None if they share none."""

    def extract_ngrams(term: str) -> list[str]:
        if " " in term:
            return []
        return [f" {term} "[start : start + 4] for start in range(len(term) - 1)]

    vectorizer = TfidfVectorizer(analyzer=extract_ngrams, min_df=2, use_idf=False, dtype=np.float32)
    try:
        return 2 * vectorizer.fit_transform(vocabulary.names)
    except ValueError:  # no n-gram reaches min_df
        return None


def compute_similarities(interpretations: Tensor, reports: Tensor, scale: float) -> Tensor:
    """Return all pairwise similarities, (..., B, B), from (..., B, E + 1) and (B, E + 1)."""
    cosine = F.normalize(interpretations[..., :-1], dim=-1) @ F.normalize(reports[:, :-1]).T
    return scale * cosine + interpretations[..., -1:] + reports[:, -1]


def compute_alignment_loss(similarities: Tensor) -> Tensor:
    """Return symmetric InfoNCE plus a logistic loss that makes similarities log-likelihood ratios.

    Each record is assumed to be mismatched with a small probability. That bounds its loss, so that
    the towers do not fit the unlabeled errors in the training data.
    """
    batch_size = similarities.shape[-1]
    ratios = similarities.clamp(max=30).exp() + _LABEL_NOISE_RATE  # (..., B, B)
    positives = ratios.diagonal(dim1=-2, dim2=-1)  # (..., B)
    info_nce = (ratios.sum(-1) * ratios.sum(-2) / positives / positives).log().mean(-1) / 2
    pair_losses = torch.log1p(ratios / _NEGATIVE_WEIGHT)  # of each pair, if labeled negative
    negative_sum = pair_losses.sum((-2, -1)) - pair_losses.diagonal(dim1=-2, dim2=-1).sum(-1)
    positive_loss = torch.log1p(_NEGATIVE_WEIGHT / positives).mean(-1)
    negative_loss = _NEGATIVE_WEIGHT * negative_sum / (batch_size * (batch_size - 1))
    return info_nce + (positive_loss + negative_loss)


class _SparseMatmul(torch.autograd.Function):
    """`matrix @ weights` on the CPU, where SciPy is several times faster than `embedding_bag`.

    `HiddenLayer`'s kernel is not used: it would repack a large vocabulary's weights at each step.
    """

    @staticmethod
    def forward(context: Any, matrix: sparse.csr_matrix, weights: Tensor) -> Tensor:
        context.matrix = matrix
        return torch.from_numpy(matrix @ weights.detach().numpy())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(context.matrix.T @ gradients[0].numpy())


def _multiply_sparse(matrix: sparse.csr_matrix, weights: Tensor) -> Tensor:
    """Return `matrix @ weights`, differentiable with respect to `weights`."""
    if weights.device.type == "cpu":
        return _SparseMatmul.apply(matrix, weights)
    indices, offsets, values = (
        torch.from_numpy(array).to(weights.device)
        for array in (matrix.indices, matrix.indptr, matrix.data)
    )
    return F.embedding_bag(
        indices, weights, offsets, mode="sum", per_sample_weights=values, include_last_offset=True
    )
