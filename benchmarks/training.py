"""The paper's trainer against a baseline in scikit-learn and PyTorch. Does not import pyspark."""

import resource
import time
from collections import defaultdict

import numpy as np
import pandas as pd
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from shiftm3.config.recipes import RECIPES
from shiftm3.evaluation.metrics import compute_auroc
from shiftm3.synthetic.generator import generate_records
from shiftm3.terminal import print_message, print_table
from shiftm3.text.text_batch import ByView, TextBatch
from shiftm3.text.tokenizer import to_text_array
from shiftm3.training.hidden_layer import HiddenLayer
from shiftm3.training.in_memory import build_training_data
from shiftm3.training.loop import choose_device
from shiftm3.training.paper import train_paper_network
from shiftm3.training.paper_network import PaperNetwork, compute_identity_losses, compute_task_loss

_RECIPE = RECIPES["paper"]
_REPETITIONS = 3


def train_baseline_network(
    features: ByView[np.ndarray], labels: np.ndarray, subjects: np.ndarray, device: torch.device
) -> PaperNetwork:
    """Train with an eager loop over a DataLoader, PyTorch's standard layers and default Adam."""
    torch.manual_seed(_RECIPE.seed)
    network = PaperNetwork(features.interpretation.shape[1], features.report.shape[1], _RECIPE)
    for module in list(network.modules()):
        for name, layer in module.named_children():
            if isinstance(layer, HiddenLayer):
                term_count, hidden_size = layer.weight.shape
                layers = nn.Linear(term_count, hidden_size), nn.ReLU(), nn.BatchNorm1d(hidden_size)
                setattr(module, name, nn.Sequential(*layers, nn.Dropout(_RECIPE.dropout)))
    optimizer = torch.optim.Adam(network.to(device).parameters(), _RECIPE.learning_rate)
    dataset = TensorDataset(*map(torch.tensor, (*features, labels.astype(np.float32), subjects)))
    for _ in range(_RECIPE.epochs):
        for batch in DataLoader(dataset, _RECIPE.batch_size, shuffle=True, drop_last=True):
            *views, batch_labels, batch_subjects = (tensor.to(device) for tensor in batch)
            optimizer.zero_grad()
            losses = compute_identity_losses(
                network.identity(*views), batch_subjects, _RECIPE.margin
            )
            task_loss = compute_task_loss(network.task(*views), batch_labels, _RECIPE)
            (losses.compute_weighted_sum(_RECIPE) + task_loss).backward()
            optimizer.step()
    return network.eval()


@torch.no_grad()
def compute_swap_auroc(network: PaperNetwork, features: ByView[np.ndarray]) -> float:
    """Return the identity stream's AUROC for the true pairs against pairs with rotated reports."""
    stream = network.identity.cpu()
    interpretations = stream.interpretation(torch.tensor(features.interpretation))  # (N, 128)
    reports = stream.report(torch.tensor(features.report))
    clean_scores = -F.cosine_similarity(interpretations, reports)
    swapped_scores = -F.cosine_similarity(interpretations, reports.roll(len(reports) // 2, 0))
    return compute_auroc(clean_scores.numpy(), swapped_scores.numpy())


def run_baseline_fit(source_path: str) -> None:
    """Fit the paper's recipe on a Delta table's Parquet files in one process, and print its AUROC."""
    records = pd.read_parquet(source_path, columns=["subject_id", "interpretation", "report"])
    subjects = pd.factorize(records.subject_id)[0]
    is_train, is_test = subjects % 10 < 8, subjects % 10 == 9
    train, test = {}, {}
    for view, term_count in (("interpretation", 500), ("report", 325)):
        vectorizer = TfidfVectorizer(
            max_features=term_count, stop_words="english", dtype=np.float32
        )
        train[view] = vectorizer.fit_transform(records[view][is_train]).toarray()
        test[view] = vectorizer.transform(records[view][is_test]).toarray()
    labels = ~records.report[is_train].str.contains(r"(?i)\bnormal ecg").to_numpy(bool)
    device = choose_device("auto")
    network = train_baseline_network(ByView(**train), labels, subjects[is_train], device)
    auroc = compute_swap_auroc(network, ByView(**test))
    print_message(f"The baseline script's full-swap AUROC is {auroc:.4f}.")


def benchmark_trainer(record_count: int = 30_000) -> None:
    device = choose_device("auto")
    train = generate_records(record_count, seed=1).to_pandas()
    test = generate_records(10_000, seed=2).to_pandas()
    subjects = pd.factorize(train.subject_id)[0] + 1
    texts = TextBatch(subjects, to_text_array(train.interpretation), to_text_array(train.report))
    labels = train.report.str.contains("(?i)abnormal").to_numpy(bool)
    data = build_training_data(texts, labels, texts, _RECIPE)
    train_features = data.matrices.map(lambda matrix: matrix.toarray())
    test_features = ByView.build(
        lambda view: data.vocabularies.get(view).transform(to_text_array(test[view])).toarray()
    )
    # One warm-up epoch initializes the device and the libraries for both variants.
    train_paper_network(data, _RECIPE.model_copy(update={"epochs": 1}), device)
    variants = {
        "baseline": lambda: train_baseline_network(
            train_features, data.abnormal, data.subjects, device
        ),
        "shiftm3": lambda: train_paper_network(data, _RECIPE, device),
    }
    results = defaultdict(list)
    for name in [*variants] * _REPETITIONS:
        start = time.perf_counter()
        network = variants[name]().cpu()  # the copy also synchronizes with the GPU
        seconds = time.perf_counter() - start
        results[name].append((seconds, compute_swap_auroc(network, test_features)))
    medians = {name: np.median(values, axis=0) for name, values in results.items()}
    baseline_seconds, _ = medians["baseline"]
    rows = [
        (name, f"{seconds:.1f}", f"{baseline_seconds / seconds:.2f}", f"{auroc:.4f}")
        for name, (seconds, auroc) in medians.items()
    ]
    header = ["variant", "seconds", "speedup", "AUROC"]
    print_table(f"Training on {record_count:,} records, {device}", header, rows)
    print_message(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,} MB.")
