"""Training steps as a CUDA graph, because their many small kernels are bound by launch overhead."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

TrainingStep = Callable[[Tensor], None]  # runs one optimizer step on the given row indices

_WARM_UP_BATCHES = 3  # run eagerly, so that Adam's state and cuBLAS's workspaces are allocated


def run_steps_as_graph(
    steps: Sequence[TrainingStep],
    batches: Iterable[np.ndarray],
    batch_size: int,
    seed: int,
    device: torch.device,
) -> None:
    """Run the independent `steps` on each batch, each on its own CUDA stream.

    After the warm-up, batches of `batch_size` rows replay one captured graph, and smaller batches
    run eagerly. A step must never read a tensor's value on the host.
    """
    cuda_streams = [torch.cuda.Stream(device) for _ in steps]
    graph, full_batch_count = torch.cuda.CUDAGraph(), 0
    input_buffer = torch.empty(batch_size, dtype=torch.int64, device=device)  # read by the graph

    def launch_steps(batch: Tensor) -> None:
        main_stream = torch.cuda.current_stream()
        for step, stream in zip(steps, cuda_streams, strict=True):
            stream.wait_stream(main_stream)
            with torch.cuda.stream(stream):
                step(batch)
        for stream in cuda_streams:
            main_stream.wait_stream(stream)

    with torch.cuda.device(device), torch.random.fork_rng([device]):
        torch.cuda.manual_seed(seed)
        for rows in batches:
            input_buffer[: len(rows)].copy_(torch.from_numpy(rows), non_blocking=True)
            full_batch_count += len(rows) == batch_size
            if len(rows) < batch_size or full_batch_count <= _WARM_UP_BATCHES:
                launch_steps(input_buffer[: len(rows)])
                continue
            if full_batch_count == _WARM_UP_BATCHES + 1:
                with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                    launch_steps(input_buffer)
            graph.replay()
        torch.cuda.synchronize()  # before the graph's memory is freed
