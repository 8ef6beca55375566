"""Expansion of templates to numbered phrases, and rendering of phrase ids to text.

In a template, `{a|b}` lists variants; repeat a variant to raise its probability. `<slot>` is filled
at render time: `<rare>` with a rare word, `<mv>` with an amplitude, and any other slot with the
record's measurement of that name. A phrase has at most one slot.
"""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shiftm3.synthetic.sentence_templates import (
    NOUN_PHRASE_REWRITES,
    PREFIXES,
    RARE_WORDS,
    ROOTS,
    SUFFIXES,
)

EMPTY_PHRASE = 0
_MEASUREMENT_SLOTS = ("rate", "rr", "pr", "qrs", "qtc", "axis")
_SLOTS = ("", "rare", "mv", *_MEASUREMENT_SLOTS)
_NUMBERS = range(-180, 2_001)
_AMPLITUDES = [f"{hundredths / 100:.2f}" for hundredths in range(8, 45)]


def expand_template(template: str) -> list[str]:
    """Return every combination of the template's variants."""
    parts = re.split(r"\{(.*?)\}", template)
    return ["".join(choice) for choice in itertools.product(*(part.split("|") for part in parts))]


def to_noun_phrase_template(statement: str) -> str:
    """Convert each variant of a report statement to a noun phrase, and keep their order."""
    variants = []
    for variant in expand_template(statement):
        for pattern, replacement in NOUN_PHRASE_REWRITES:
            variant = re.sub(pattern, replacement, variant)
        variants.append(re.sub(r"\b[A-Z][a-z]{2,}", lambda match: match[0].lower(), variant))
    return "{" + "|".join(variants) + "}"


@dataclass(frozen=True)
class TemplateGroup:
    """For each of several templates, the range of phrase ids that it expands to."""

    first_ids: np.ndarray
    variant_counts: np.ndarray

    def select_variants(self, template_indices: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        """Return each template's phrase id at a quantile in [0, 1), or EMPTY_PHRASE for index -1."""
        variants = (quantiles * self.variant_counts[template_indices]).astype(np.int64)
        phrase_ids = self.first_ids[template_indices] + variants
        return np.where(template_indices < 0, EMPTY_PHRASE, phrase_ids)

    def draw_variants(self, rng: np.random.Generator, template_indices: np.ndarray) -> np.ndarray:
        """Return a random phrase id of each template, or EMPTY_PHRASE for index -1."""
        return self.select_variants(template_indices, rng.random(template_indices.shape))

    def draw_phrases(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """Return random phrase ids of random templates."""
        return self.draw_variants(rng, rng.integers(0, len(self.first_ids), shape))


class PhraseRegistry:
    """Assigns consecutive ids to phrases."""

    def __init__(self) -> None:
        self.phrases = [""]

    def add_templates(self, templates: Iterable[str]) -> TemplateGroup:
        offsets = [len(self.phrases)]
        for template in templates:
            self.phrases += expand_template(template)
            offsets.append(len(self.phrases))
        return TemplateGroup(np.array(offsets[:-1]), np.diff(offsets))

    def add_literal(self, text: str) -> int:
        self.phrases.append(text)
        return len(self.phrases) - 1


class PhraseRenderer:
    """Concatenates phrases and slot values, which it takes from one pool of strings."""

    def __init__(self, phrases: Sequence[str]) -> None:
        heads, slots, tails = zip(*map(_split_at_slot, phrases), strict=True)
        rare_words = _build_rare_words()
        parts = (heads, tails, rare_words, _AMPLITUDES, [str(number) for number in _NUMBERS])
        self._pool = pa.array(list(itertools.chain(*parts)), pa.string())
        offsets = np.cumsum([len(part) for part in parts[:-1]])
        self._tail_offset, self._rare_offset, self._amplitude_offset, self._number_offset = offsets
        self._slots = np.array([_SLOTS.index(slot) for slot in slots])
        cumulative_weights = np.cumsum(1 / np.arange(1, len(rare_words) + 1))
        self._zipf_cdf = cumulative_weights / cumulative_weights[-1]
        # A slot's length is approximated by the length of its placeholder.
        self.phrase_lengths = np.array([len(phrase) for phrase in phrases])

    def render_texts(
        self,
        rng: np.random.Generator,
        phrase_ids: np.ndarray,
        measurements: Mapping[str, np.ndarray],
    ) -> pa.Array:
        """Render each row of `phrase_ids`, of shape (records, phrases), as one text."""
        is_used = phrase_ids != EMPTY_PHRASE
        used_ids = phrase_ids[is_used]
        rows = np.repeat(np.arange(len(phrase_ids)), is_used.sum(axis=1))
        slots = self._slots[used_ids]
        # A phrase is one string of the pool or, if it has a slot, three: head, value and tail.
        string_counts = np.where(slots > 0, 3, 1)
        starts = np.concatenate([[0], np.cumsum(string_counts)])
        pool_indices = np.repeat(used_ids, string_counts)
        with_slot = np.flatnonzero(slots)
        values = self._draw_slot_values(rng, slots[with_slot], rows[with_slot], measurements)
        pool_indices[starts[with_slot] + 1] = values
        pool_indices[starts[with_slot] + 2] += self._tail_offset
        offsets = starts[np.searchsorted(rows, np.arange(len(phrase_ids) + 1))].astype(np.int32)
        return pc.binary_join(pa.ListArray.from_arrays(offsets, self._pool.take(pool_indices)), "")

    def _draw_slot_values(
        self,
        rng: np.random.Generator,
        slots: np.ndarray,
        rows: np.ndarray,
        measurements: Mapping[str, np.ndarray],
    ) -> np.ndarray:
        """Return the pool index of each slot's value."""
        values = self._amplitude_offset + rng.integers(0, len(_AMPLITUDES), len(slots))
        is_rare = slots == _SLOTS.index("rare")
        ranks = np.searchsorted(self._zipf_cdf, rng.random(int(is_rare.sum())))
        values[is_rare] = self._rare_offset + ranks
        for name in _MEASUREMENT_SLOTS:
            mask = slots == _SLOTS.index(name)
            values[mask] = self._number_offset + measurements[name][rows[mask]] - _NUMBERS.start
        return values


def _split_at_slot(phrase: str) -> tuple[str, str, str]:
    head, _, remainder = phrase.partition("<")
    slot, _, tail = remainder.partition(">")
    return head, slot, tail


def _build_rare_words() -> list[str]:
    combinations = itertools.product(SUFFIXES.split(), ROOTS.split(), PREFIXES.split())
    return RARE_WORDS.split() + [prefix + root + suffix for suffix, root, prefix in combinations]
