"""Weighted word overlap between the views, which covers words too rare for a tower to learn."""

from typing import NamedTuple

import numpy as np

from shiftm3.kernels.jit import jit_compile
from shiftm3.text.hash_table import find_slot, get_top_bits
from shiftm3.text.text_batch import ByView
from shiftm3.text.tokenizer import TokenBatch
from shiftm3.text.vocabulary import Vocabulary

SKETCH_SIZE = 128
_PREFILTER_SIZE = 4096


class Overlap(NamedTuple):
    """The summed weights of each report's distinct tokens."""

    total: np.ndarray
    shared: np.ndarray  # those that are also in the interpretation
    shared_with_first_half: np.ndarray
    shared_with_second_half: np.ndarray


def compute_overlap(
    offsets: ByView[np.ndarray], hashes: ByView[np.ndarray], vocabularies: ByView[Vocabulary]
) -> Overlap:
    """Sum the token weights of each pair. A token hash of 0 is skipped."""
    weights = compute_token_weights(hashes.report, vocabularies)
    sums = _sum_overlap(
        offsets.interpretation, hashes.interpretation, offsets.report, hashes.report, weights
    )
    return Overlap(*sums.T)


def compute_token_weights(hashes: np.ndarray, vocabularies: ByView[Vocabulary]) -> np.ndarray:
    """Weight each token by its rarity in the view where it is more frequent."""
    return np.minimum(*(vocabulary.get_surprisals(hashes) for vocabulary in vocabularies))


def compute_sketches(tokens: TokenBatch, weights: np.ndarray) -> np.ndarray:
    """Compute a count sketch per text. Their dot products approximate weighted word overlap."""
    text_count = len(tokens.token_counts)
    text_indices = np.repeat(np.arange(text_count), tokens.token_counts)
    hashes = tokens.token_hashes * np.uint64(0x9E3779B97F4A7C15)
    buckets = text_indices * SKETCH_SIZE + (hashes >> np.uint64(40)).astype(np.int64) % SKETCH_SIZE
    signed_weights = np.where(hashes >> np.uint64(63), weights, -weights)
    sums = np.bincount(buckets, signed_weights, text_count * SKETCH_SIZE)
    return sums.reshape(-1, SKETCH_SIZE).astype(np.float32)


@jit_compile
def _sum_overlap(
    offsets: np.ndarray,
    hashes: np.ndarray,
    report_offsets: np.ndarray,
    report_hashes: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Return the fields of `Overlap` as columns. `offsets` and `hashes` are the interpretations'."""
    sums = np.zeros((len(offsets) - 1, 4), np.float32)
    capacity = 1024
    for text in range(len(sums)):
        while capacity < 8 * (report_offsets[text + 1] - report_offsets[text]):
            capacity *= 2
    table, half_masks = np.zeros(capacity, np.uint64), np.zeros(capacity, np.uint8)
    slots = np.empty(len(report_hashes), np.uint64)
    candidates = np.empty(len(hashes) + 1, np.uint32)
    prefilter = np.zeros(_PREFILTER_SIZE, np.uint8)  # rejects most tokens without branch or probe
    for text in range(len(sums)):
        report = range(report_offsets[text], report_offsets[text + 1])
        for word in report:
            slots[word] = find_slot(table, report_hashes[word])
            table[slots[word]], half_masks[slots[word]] = report_hashes[word], 0
            prefilter[get_top_bits(report_hashes[word], _PREFILTER_SIZE)] |= (
                report_hashes[word] != 0
            )
        middle, count = (offsets[text] + offsets[text + 1]) // 2, np.uint64(0)
        for index in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            candidates[count] = index
            count += prefilter[get_top_bits(hashes[index], _PREFILTER_SIZE)]
        for word in candidates[:count]:
            half_masks[find_slot(table, hashes[word])] |= 1 if word < middle else 2
        for word in report:
            prefilter[get_top_bits(report_hashes[word], _PREFILTER_SIZE)] = 0
            if report_hashes[word] and table[slots[word]]:  # cleared, so a duplicate counts once
                table[slots[word]], half_mask = 0, half_masks[slots[word]]
                sums[text, 0] += weights[word]
                sums[text, 1] += weights[word] * (half_mask > 0)
                sums[text, 2] += weights[word] * (half_mask & 1)
                sums[text, 3] += weights[word] * (half_mask >> 1)
    return sums
