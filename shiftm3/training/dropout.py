"""Dropout that is reproducible when networks train on concurrent threads."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from shiftm3.kernels.jit import jit_compile


class Dropout(nn.Module):
    """`nn.Dropout` with its own random generator instead of PyTorch's global one.

    On a CPU it draws 16 bits per value from NumPy, which is many times faster than PyTorch.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate, self.seed = rate, int(torch.randint(1 << 62, ()))
        self.cpu_generator = np.random.PCG64(self.seed)
        self.cuda_generator: torch.Generator | None = None

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        if not values.is_cuda:
            return values * torch.from_numpy(self.draw_mask(values.shape))
        if torch.cuda.is_current_stream_capturing():
            return F.dropout(values, self.rate)  # a graph replay advances only the global generator
        if self.cuda_generator is None:
            self.cuda_generator = torch.Generator(values.device).manual_seed(self.seed)
        uniform = torch.rand(values.shape, generator=self.cuda_generator, device=values.device)
        return values * uniform.ge_(self.rate).div_(1 - self.rate)

    def draw_mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """Draw the next CPU mask: 0 with probability `rate`, and otherwise 1 / (1 - `rate`)."""
        size = math.prod(shape)
        random_values = self.cpu_generator.random_raw(size // 4 + 1).view(np.uint16)[:size]
        return _build_mask(random_values, self.rate).reshape(shape)


@jit_compile
def _build_mask(random_values: np.ndarray, rate: float) -> np.ndarray:
    mask, scale = np.empty(len(random_values), np.float32), np.float32(1 / (1 - rate))
    for index in range(len(random_values)):
        mask[index] = scale if random_values[index] >= np.uint16(rate * 2**16) else 0
    return mask
