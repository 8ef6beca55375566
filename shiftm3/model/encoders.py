"""Dual encoders: one tower per view, whose embeddings' dot product is the pair's similarity."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from shiftm3.kernels.jit import jit_compile
from shiftm3.model.towers import Tower
from shiftm3.text.text_batch import ByView


@dataclass(frozen=True)
class DualEncoder(ABC):
    """The methods take the results of `Tower.compute_preactivations`."""

    interpretation: Tower
    report: Tower

    @property
    def towers(self) -> ByView[Tower]:
        return ByView(interpretation=self.interpretation, report=self.report)

    @abstractmethod
    def embed_interpretations(self, preactivations: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def embed_reports(self, preactivations: np.ndarray) -> np.ndarray: ...

    def compute_gradients(self, preactivations: ByView[np.ndarray]) -> ByView[np.ndarray]:
        """Differentiate the similarity with respect to each view's preactivations."""
        outputs = ByView.build(
            lambda view: self.towers.get(view).compute_outputs(preactivations.get(view))
        )

        def backpropagate(view: str, other_outputs: np.ndarray) -> np.ndarray:
            tower = self.towers.get(view)
            gradient = self._compute_output_gradient(outputs.get(view), other_outputs)
            # BLAS results depend on the batch. In float64, the cast back rounds that away.
            gradient = (gradient.astype(np.float64) @ tower.output_weights.T).astype(np.float32)
            return gradient * (preactivations.get(view) + tower.hidden_bias > 0)

        return ByView(
            interpretation=backpropagate("interpretation", outputs.report),
            report=backpropagate("report", outputs.interpretation),
        )

    @abstractmethod
    def _compute_output_gradient(self, outputs: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Differentiate the similarity with respect to `outputs`, given the `other` tower's."""


@dataclass(frozen=True)
class CosineEncoder(DualEncoder):
    """The paper's identity stream. The similarity is the cosine of the towers' outputs."""

    def embed_interpretations(self, preactivations: np.ndarray) -> np.ndarray:
        return normalize_rows(self.interpretation.compute_outputs(preactivations))

    def embed_reports(self, preactivations: np.ndarray) -> np.ndarray:
        return normalize_rows(self.report.compute_outputs(preactivations))

    def _compute_output_gradient(self, outputs: np.ndarray, other: np.ndarray) -> np.ndarray:
        return _compute_cosine_gradient(outputs, other)


@dataclass(frozen=True)
class LogRatioEncoder(DualEncoder):
    """The similarity is `scale` * cosine + two biases, which are the towers' last outputs.

    It estimates log p(interpretation, report) / (p(interpretation) p(report)).
    """

    scale: float

    def embed_interpretations(self, preactivations: np.ndarray) -> np.ndarray:
        outputs = self.interpretation.compute_outputs(preactivations)
        return _embed_with_bias(outputs, self.scale, bias_column=-2)

    def embed_reports(self, preactivations: np.ndarray) -> np.ndarray:
        return _embed_with_bias(self.report.compute_outputs(preactivations), 1.0, bias_column=-1)

    def _compute_output_gradient(self, outputs: np.ndarray, other: np.ndarray) -> np.ndarray:
        gradient = self.scale * _compute_cosine_gradient(outputs[:, :-1], other[:, :-1])
        return np.hstack([gradient, np.ones((len(gradient), 1), np.float32)])


def compute_row_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("nd,nd->n", left, right)


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    unit_vectors = np.empty(vectors.shape, np.float32)
    _rescale_rows(np.ascontiguousarray(vectors), vectors.shape[1], 1.0, unit_vectors)
    return unit_vectors


def _compute_cosine_gradient(vectors: np.ndarray, other_vectors: np.ndarray) -> np.ndarray:
    unit, other_unit = normalize_rows(vectors), normalize_rows(other_vectors)
    norms = np.maximum(compute_row_dots(unit, vectors), np.float32(1e-12))
    return (other_unit - unit * compute_row_dots(unit, other_unit)[:, None]) / norms[:, None]


def _embed_with_bias(outputs: np.ndarray, norm: float, bias_column: int) -> np.ndarray:
    """Return the direction and two more columns: the bias, and a 1 for the other view's bias."""
    embeddings = np.ones((len(outputs), outputs.shape[1] + 1), np.float32)
    _rescale_rows(outputs, outputs.shape[1] - 1, norm, embeddings)
    embeddings[:, bias_column] = outputs[:, -1]
    return embeddings


@jit_compile
def _rescale_rows(vectors: np.ndarray, column_count: int, norm: float, out: np.ndarray) -> None:
    """Write the first `column_count` columns of each row to `out`, scaled to the L2 `norm`."""
    for row in range(len(vectors)):
        square_sum = np.float32(0)
        for column in range(column_count):
            square_sum += vectors[row, column] * vectors[row, column]
        factor = np.float32(norm) / max(np.sqrt(square_sum), np.float32(1e-12))
        for column in range(column_count):
            out[row, column] = vectors[row, column] * factor
