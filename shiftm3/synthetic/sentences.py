"""Sampling of an interpretation's sentences, as phrase ids."""

import numpy as np

from shiftm3.synthetic import catalog
from shiftm3.synthetic.catalog import FINDINGS, SECTION, SECTIONS, get_finding_indices
from shiftm3.synthetic.cohort import Cohort
from shiftm3.synthetic.phrase_table import get_phrase_table
from shiftm3.synthetic.sentence_templates import (
    GENERIC_SENTENCES,
    NEGATION_WEIGHTS,
    NORMAL_OBSERVATIONS,
)
from shiftm3.synthetic.templates import EMPTY_PHRASE

CONCLUSION_SECTION = SECTIONS.index("conclusion")
_QUOTE_PROBABILITY = 0.85  # that a reported finding is named with the report's wording

# Phrase ids of shape (records, sentences, 3), and sections that broadcast to (records, sentences).
Sentences = tuple[np.ndarray, np.ndarray]


class SentenceSampler:
    """Draws each kind of sentence for all records of a cohort at once."""

    def __init__(self, rng: np.random.Generator, cohort: Cohort, is_mentioned: np.ndarray) -> None:
        """`is_mentioned` is the (records, findings) mask of the interpretation's findings."""
        self._rng, self._cohort, self._table = rng, cohort, get_phrase_table()
        self._record_count = len(is_mentioned)
        self._finding_indices = catalog.to_padded_indices(is_mentioned)
        self._is_present = is_mentioned | cohort.findings  # in either view

    def draw_opening(self) -> np.ndarray:
        """Draw the first sentence, which gives the rhythm and the rate."""
        return np.column_stack(
            [
                self._table.openings.draw_phrases(self._rng, self._record_count),
                self._draw_finding_names()[:, 0],
                self._table.rate_clauses.draw_phrases(self._rng, self._record_count),
            ]
        )

    def draw_conclusion(self) -> np.ndarray:
        """Draw the summary sentence, which repeats the rhythm and most other findings."""
        rng, table, indices = self._rng, self._table, self._finding_indices
        is_repeated = (indices >= 0) & (rng.random(indices.shape) < 0.8)
        is_repeated[:, 0] = True
        ranks = is_repeated.cumsum(axis=1)
        separators = np.where(ranks == ranks[:, -1:], table.conjunction, table.comma) * (ranks > 1)
        names = np.dstack([separators, self._draw_finding_names()]) * is_repeated[:, :, None]
        severities = catalog.get_max_severity(self._cohort.findings)
        return np.column_stack(
            [
                table.conclusion_openings.draw_phrases(rng, self._record_count),
                table.severity_summaries.draw_variants(rng, severities),
                names.reshape(self._record_count, -1),
                np.full(self._record_count, table.period),
            ]
        )

    def draw_finding_sentences(self) -> Sentences:
        """Draw one sentence per finding, with its evidence and its name."""
        indices = self._finding_indices
        connectives = self._table.evidence_connectives.draw_phrases(self._rng, *indices.shape)
        evidence = self._table.evidence.draw_variants(self._rng, indices)
        return np.dstack([evidence, connectives, self._draw_finding_names()]), SECTION[indices]

    def draw_non_ascii_sentences(self) -> Sentences:
        rng, shape = self._rng, (self._record_count, 1)
        phrase_ids = self._table.non_ascii_sentences.draw_phrases(rng, *shape)
        phrase_ids *= rng.random(shape) < 0.15
        return _pad_sentences(phrase_ids), rng.integers(0, CONCLUSION_SECTION, shape)

    def draw_normal_observations(self) -> Sentences:
        """Draw the normal observations that no finding of the record contradicts."""
        rng, table = self._rng, self._table
        shape = (self._record_count, len(NORMAL_OBSERVATIONS))
        template_indices, negated_findings = np.empty((2, *shape), dtype=np.int64)
        for column, (_, keys, template) in enumerate(NORMAL_OBSERVATIONS):
            contradicting = get_finding_indices(keys)
            negated_findings[:, column] = rng.choice(contradicting, self._record_count)
            if "<pr>" in template or "P waves" in template:
                contradicting += catalog.NO_PR_INTERVAL
            if "<qrs>" in template or "<axis>" in template:
                contradicting += get_finding_indices("paced wpw")
            is_contradicted = self._is_present[:, contradicting].any(axis=1)
            template_indices[:, column] = np.where(is_contradicted, -1, column)
        observations = table.normal_observations.draw_variants(rng, template_indices)
        has_negation = rng.random(shape) < 0.6
        connectives = table.negation_connectives.draw_phrases(rng, *shape)
        names = table.names.draw_variants(rng, negated_findings) * has_negation
        phrase_ids = [observations, np.where(has_negation, connectives, table.period), names]
        return np.dstack(phrase_ids), _get_section_indices(NORMAL_OBSERVATIONS)

    def draw_negation_sentences(self) -> Sentences:
        """Draw up to three sentences per record that each negate an absent finding."""
        rng, table = self._rng, self._table
        weights = np.array([NEGATION_WEIGHTS.get(finding.key, 1.0) for finding in FINDINGS])
        weights[get_finding_indices("sinus")] = 0
        shape = (self._record_count, 3)
        negated_findings = np.sort(rng.choice(len(weights), shape, p=weights / weights.sum()))
        is_invalid = np.take_along_axis(self._is_present, negated_findings, axis=1)
        is_invalid[:, 1:] |= negated_findings[:, 1:] == negated_findings[:, :-1]
        for general, specific in catalog.SUBTYPES:
            is_invalid |= (negated_findings == general) & self._is_present[:, [specific]]
        openings = table.negation_openings.draw_phrases(rng, *shape) * ~is_invalid
        names = table.names.draw_variants(rng, negated_findings)
        return np.dstack([openings, np.zeros_like(openings), names]), SECTION[negated_findings]

    def draw_generic_sentences(self) -> Sentences:
        template_indices = np.tile(np.arange(len(GENERIC_SENTENCES)), (self._record_count, 1))
        phrase_ids = self._table.generic_sentences.draw_variants(self._rng, template_indices)
        return _pad_sentences(phrase_ids), _get_section_indices(GENERIC_SENTENCES)

    def _draw_finding_names(self) -> np.ndarray:
        indices, quantiles = self._finding_indices, self._cohort.variant_quantiles[:, None]
        is_reported = np.take_along_axis(self._cohort.findings, indices, axis=1)
        is_quoted = is_reported & (self._rng.random(indices.shape) < _QUOTE_PROBABILITY)
        quotes = self._table.quoted_statements.select_variants(indices, quantiles)
        return np.where(is_quoted, quotes, self._table.names.draw_variants(self._rng, indices))


def concatenate_sentences(groups: list[Sentences]) -> Sentences:
    sections = [np.broadcast_to(section, phrase_ids.shape[:2]) for phrase_ids, section in groups]
    return np.hstack([phrase_ids for phrase_ids, _ in groups]), np.hstack(sections)


def _pad_sentences(phrase_ids: np.ndarray) -> np.ndarray:
    """Pad sentences of one phrase to three phrases."""
    return np.pad(phrase_ids[:, :, None], ((0, 0), (0, 0), (0, 2)), constant_values=EMPTY_PHRASE)


def _get_section_indices(entries: tuple[tuple[str, ...], ...]) -> np.ndarray:
    return np.array([SECTIONS.index(entry[0]) for entry in entries])
