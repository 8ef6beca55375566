"""Hash tables with 64-bit keys, for use in kernels. The key 0 marks an empty slot."""

from typing import NamedTuple

import numpy as np

from shiftm3.kernels.jit import jit_compile
from shiftm3.kernels.simd import count_trailing_zeros

_SLOT_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BUCKET_MULTIPLIER = np.uint64(0xD1342543DE82EF95)


class PerfectHashIndex(NamedTuple):
    """A perfect hash table of a fixed set of keys, whose lookup is branchless.

    Each key belongs to a bucket, whose multiplier is chosen so that no two keys share a slot.
    """

    multipliers: np.ndarray  # per bucket
    key_indices: np.ndarray  # per slot
    keys: np.ndarray  # ends with a sentinel, to which empty slots refer

    @classmethod
    def from_keys(cls, keys: np.ndarray) -> "PerfectHashIndex":
        bucket_count = 2 << (len(keys) // 8).bit_length()
        index_dtype = np.uint16 if len(keys) < 2**16 else np.uint32  # uint16 halves the cache use
        table = cls(
            np.full(bucket_count, _SLOT_MULTIPLIER),
            np.full(8 * bucket_count, len(keys), index_dtype),
            np.append(np.asarray(keys, np.uint64), np.uint64(0)),
        )
        unique_indices = np.unique(keys, return_index=True)[1]
        buckets = _get_buckets(table, unique_indices)
        bucket_sizes = np.bincount(buckets)[buckets]
        order = np.lexsort((buckets, -bucket_sizes))  # largest first, while most slots are empty
        _assign_slots(table, unique_indices[order], bucket_sizes[order])
        return table


@jit_compile
def find_key(table: PerfectHashIndex, key: np.uint64) -> int:
    """Return the index of `key` in `table.keys`, or -1."""
    index = table.key_indices[_get_slot(table, key)]
    is_found = (table.keys[index] == key) & (key != 0)
    return int(index) | int(is_found) - 1


@jit_compile
def find_keys(table: PerfectHashIndex, keys: np.ndarray) -> np.ndarray:
    """Return the index of each key in `table.keys`, or -1."""
    key_indices = np.empty(len(keys), np.int32)
    for index in range(len(keys)):
        key_indices[index] = find_key(table, keys[index])
    return key_indices


@jit_compile
def find_slot(table: np.ndarray, key: np.uint64) -> np.uint64:
    """Probe an open-addressing table linearly, and return the slot of `key` or an empty slot."""
    mask = np.uint64(len(table) - 1)
    slot = get_top_bits(key * _SLOT_MULTIPLIER, len(table))
    while min(table[slot], table[slot] ^ key) != 0:  # "neither empty nor equal" in one branch
        slot = (slot + np.uint64(1)) & mask
    return slot


@jit_compile
def get_top_bits(value: np.uint64, size: int) -> np.uint64:
    """Reduce `value` to an index below `size`, which is a power of two.

    It uses the high bits, because the hash of a short token has few low bits set.
    """
    return value >> (np.uint64(64) - count_trailing_zeros(size))


@jit_compile
def _get_bucket(table: PerfectHashIndex, key: np.uint64) -> np.uint64:
    return get_top_bits(key * _BUCKET_MULTIPLIER, len(table.multipliers))


@jit_compile
def _get_buckets(table: PerfectHashIndex, key_indices: np.ndarray) -> np.ndarray:
    buckets = np.empty(len(key_indices), np.int64)
    for index, key_index in enumerate(key_indices):
        buckets[index] = _get_bucket(table, table.keys[key_index])
    return buckets


@jit_compile
def _get_slot(table: PerfectHashIndex, key: np.uint64) -> np.uint64:
    return get_top_bits(key * table.multipliers[_get_bucket(table, key)], len(table.key_indices))


@jit_compile
def _assign_slots(
    table: PerfectHashIndex, key_indices: np.ndarray, bucket_sizes: np.ndarray
) -> None:
    """Give each bucket the first multiplier that maps all of its keys to empty slots."""
    sentinel_index, bucket_start = len(table.keys) - 1, 0
    while bucket_start < len(key_indices):
        cursor = bucket_start
        while cursor < bucket_start + bucket_sizes[bucket_start]:
            slot = _get_slot(table, table.keys[key_indices[cursor]])
            if table.key_indices[slot] == sentinel_index:
                table.key_indices[slot] = key_indices[cursor]
                cursor += 1
                continue
            for key_index in key_indices[bucket_start:cursor]:  # a collision: undo, and retry
                table.key_indices[_get_slot(table, table.keys[key_index])] = sentinel_index
            bucket = _get_bucket(table, table.keys[key_indices[bucket_start]])
            table.multipliers[bucket] *= _SLOT_MULTIPLIER
            cursor = bucket_start
        bucket_start = cursor
