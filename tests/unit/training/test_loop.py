import os
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
import torch

from shiftm3.errors import PlatformError
from shiftm3.training.loop import choose_device, iter_shuffled_batches, run_in_parallel

TIMEOUT_SECONDS = 60


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


@pytest.mark.usefixtures("two_cores")
@pytest.mark.parametrize("fails_first", [True, False])
def test_failing_job_cancels_a_running_job(fails_first):
    started, canceled = threading.Event(), threading.Event()

    def run_long_job():
        try:
            for _ in iter_shuffled_batches(np.arange(4), 4, 10**6, np.random.default_rng(0), ""):
                started.set()
        except CancelledError:
            canceled.set()
            raise

    def raise_error():
        assert started.wait(TIMEOUT_SECONDS)
        raise ValueError("job failed")

    with pytest.raises(ValueError, match="job failed"):
        run_in_parallel([raise_error, run_long_job] if fails_first else [run_long_job, raise_error])
    assert canceled.is_set()


@pytest.mark.usefixtures("two_cores")
def test_results_are_in_job_order_and_not_in_completion_order():
    third_started = threading.Event()  # which implies that the second job has completed
    jobs = [lambda: third_started.wait(TIMEOUT_SECONDS), lambda: "second", third_started.set]
    assert run_in_parallel(jobs) == [True, "second", None]


def test_choose_device_without_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto") == torch.device("cpu")
    with pytest.raises(PlatformError, match="PyTorch finds no GPU"):
        choose_device("cuda")
