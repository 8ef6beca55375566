import warnings

import numpy as np
import pytest
import torch

from shiftm3.config.recipes import RECIPES
from shiftm3.training.cuda_graph import run_steps_as_graph
from shiftm3.training.dropout import Dropout
from shiftm3.training.paper import train_paper_network
from tests.support import builders

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)


def train_state_dict(records, device, **overrides):
    recipe = RECIPES["paper"].model_copy(update=overrides)
    data = builders.make_training_data(records, records[:10], recipe)
    return train_paper_network(data, recipe, device).cpu().state_dict()


def test_each_step_processes_each_batch_once_and_full_batches_replay_the_graph():
    sums, python_call_sizes = torch.zeros(2, dtype=torch.int64, device=CUDA), []
    batches = [np.arange(start, start + (3 if start % 50 == 49 else 8)) for start in range(100)]

    def add_rows(batch):
        python_call_sizes.append(len(batch))
        sums[0].add_(batch.sum())

    def add_squares(batch):
        sums[1].add_(batch.square().sum())

    run_steps_as_graph([add_rows, add_squares], batches, batch_size=8, seed=0, device=CUDA)

    rows = np.concatenate(batches)
    assert sums.tolist() == [rows.sum(), (rows**2).sum()]
    assert python_call_sizes == [8, 8, 8, 8, 3, 3]  # three warm-ups, the capture, two short batches


def test_dropout_draws_a_new_mask_at_each_replay():
    dropout, keep_counts = Dropout(0.5), torch.zeros(1000, device=CUDA)

    def count_kept_units(batch):
        keep_counts.add_(dropout(torch.ones_like(keep_counts)) > 0)

    run_steps_as_graph([count_kept_units], [np.arange(2)] * 400, batch_size=2, seed=0, device=CUDA)

    assert 140 < keep_counts.min() < keep_counts.max() < 260


def test_gpu_weights_match_cpu_weights_without_dropout(training_records):
    records, overrides = training_records[:700], {"dropout": 0, "learning_rate": 1e-4}
    initial = train_state_dict(records, CPU, epochs=0, **overrides)
    cpu, gpu = (train_state_dict(records, device, epochs=2, **overrides) for device in (CPU, CUDA))

    # BatchNorm cancels the bias of a unit that is always active, so its gradient is only rounding
    # error, which Adam amplifies.
    hidden_biases = ("interpretation.0.bias", "report.0.bias")
    for name in (name for name in initial if not name.endswith(hidden_biases)):
        update_norm = (cpu[name] - initial[name]).double().norm()
        assert (cpu[name] - gpu[name]).double().norm() < 0.02 * update_norm, name


def test_training_is_deterministic_and_preserves_the_global_rng_state(training_records):
    first = train_state_dict(training_records, CUDA, epochs=1)
    torch.rand(5, device=CUDA)
    expected_rng_state = torch.cuda.get_rng_state()

    second = train_state_dict(training_records, CUDA, epochs=1)

    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert torch.equal(torch.cuda.get_rng_state(), expected_rng_state)


def test_host_synchronization_count_does_not_grow_with_epochs(training_records):
    def count_synchronizations(epochs):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                train_state_dict(training_records, CUDA, epochs=epochs)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return sum("called a synchronizing" in str(warning.message) for warning in caught)

    assert 0 < count_synchronizations(3) <= count_synchronizations(1)
