"""Generation of the interpretation: several paragraphs of prose about the same ECG as the report."""

import numpy as np
import pyarrow as pa

from shiftm3.synthetic import catalog
from shiftm3.synthetic.catalog import SECTIONS
from shiftm3.synthetic.cohort import Cohort
from shiftm3.synthetic.phrase_table import get_phrase_table
from shiftm3.synthetic.sentence_templates import GENERIC_SENTENCES
from shiftm3.synthetic.sentences import CONCLUSION_SECTION, SentenceSampler, concatenate_sentences
from shiftm3.synthetic.templates import EMPTY_PHRASE

_OMISSION_PROBABILITY = 0.06  # that the interpretation omits a finding other than the rhythm
_UNREPORTED_FINDING_RATE = 0.3  # of findings absent from the report, as a multiple of prevalence


def generate_interpretations(rng: np.random.Generator, cohort: Cohort) -> pa.Array:
    renderer = get_phrase_table().renderer
    sampler = SentenceSampler(rng, cohort, _perturb_findings(rng, cohort.findings))
    opening = sampler.draw_opening()
    conclusion = sampler.draw_conclusion()
    required = [sampler.draw_finding_sentences(), sampler.draw_non_ascii_sentences()]
    optional = [
        sampler.draw_normal_observations(),
        sampler.draw_negation_sentences(),
        sampler.draw_generic_sentences(),
    ]
    body, sections = concatenate_sentences(required + optional)

    # Add optional sentences in random order until the text reaches its target length.
    lengths = renderer.phrase_lengths
    priorities = rng.random(sections.shape)
    priorities[:, : sum(phrase_ids.shape[1] for phrase_ids, _ in required)] = -1
    sentence_lengths = (lengths[body].sum(axis=2) + 2) * (body[:, :, 0] != EMPTY_PHRASE)
    max_body_lengths = rng.triangular(1_690, 1_890, 2_090, len(body))
    max_body_lengths -= lengths[opening].sum(axis=1) + lengths[conclusion].sum(axis=1)
    rows, order = np.arange(len(body))[:, None], np.argsort(priorities, axis=1, kind="stable")
    cumulative_lengths = np.cumsum(sentence_lengths[rows, order], axis=1)
    is_included = np.empty(sections.shape, dtype=bool)
    is_included[rows, order] = cumulative_lengths <= max_body_lengths[:, None]
    is_included &= sentence_lengths > 0

    order = np.argsort(sections + rng.random(sections.shape), axis=1)
    body, sections = (body * is_included[:, :, None])[rows, order], sections[rows, order]
    phrase_ids = _join_sentences(rng, opening, body, sections, conclusion)
    return renderer.render_texts(rng, phrase_ids, cohort.measurements)


def _perturb_findings(rng: np.random.Generator, findings: np.ndarray) -> np.ndarray:
    """Return the interpretation's findings: the report's, with random omissions and additions."""
    uniform = rng.random(findings.shape, dtype=np.float32)
    is_added = uniform < _UNREPORTED_FINDING_RATE * catalog.PREVALENCE
    is_added &= ~catalog.CONSTRAINS_MEASUREMENT
    for group in catalog.EXCLUSIVE_GROUPS:
        is_group_empty = ~findings[:, group].any(axis=1, keepdims=True)
        is_added[:, group] &= is_group_empty & (is_added[:, group].cumsum(axis=1) == 1)
    for causes, excluded in catalog.EXCLUSIONS:
        is_added[:, excluded] &= ~findings[:, causes].any(axis=1, keepdims=True)
    return is_added | (findings & (catalog.IS_RHYTHM | (uniform >= _OMISSION_PROBABILITY)))


def _join_sentences(
    rng: np.random.Generator,
    opening: np.ndarray,
    body: np.ndarray,
    sections: np.ndarray,
    conclusion: np.ndarray,
) -> np.ndarray:
    """Add spaces, paragraph breaks and periods, and move the advice after the conclusion."""
    table, record_count = get_phrase_table(), len(body)
    is_used = body[:, :, 0] != EMPTY_PHRASE
    has_break = (rng.random((record_count, 3)) < 0.8) & (rng.random((record_count, 1)) < 0.8)
    separators = table.space * is_used
    for column, name in enumerate(("limb", "septal")):
        is_after_break = (
            is_used & (sections >= SECTIONS.index(name)) & (sections < CONCLUSION_SECTION)
        )
        is_first = is_after_break & (is_after_break.cumsum(axis=1) == 1)
        separators[is_first & has_break[:, [column]]] = table.paragraph_break
    # A sentence of fewer than three phrases already ends with a period.
    periods = table.period * (body[:, :, 2] != EMPTY_PHRASE)
    sentences = np.dstack([separators, body, periods])
    advice_count = sum(section == "advice" for section, _ in GENERIC_SENTENCES)
    return np.column_stack(
        [
            opening,
            sentences[:, :-advice_count].reshape(record_count, -1),
            np.where(has_break[:, 2], table.paragraph_break, table.space),
            conclusion,
            sentences[:, -advice_count:].reshape(record_count, -1),
        ]
    )
