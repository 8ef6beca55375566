"""The phrase ids of all templates, shared by the report and the interpretation generators."""

import functools

from shiftm3.synthetic import sentence_templates
from shiftm3.synthetic.catalog import FINDINGS
from shiftm3.synthetic.templates import PhraseRegistry, PhraseRenderer, to_noun_phrase_template


class PhraseTable:
    """One TemplateGroup per kind of phrase, the ids of the punctuation, and their renderer."""

    def __init__(self) -> None:
        registry = PhraseRegistry()
        add_templates = registry.add_templates
        self.statements = add_templates(finding.statement for finding in FINDINGS)
        self.names = add_templates(finding.name for finding in FINDINGS)
        self.evidence = add_templates(finding.evidence for finding in FINDINGS)
        self.quoted_statements = add_templates(
            to_noun_phrase_template(finding.statement) for finding in FINDINGS
        )
        self.report_closings = add_templates(sentence_templates.REPORT_CLOSINGS)
        self.openings = add_templates(sentence_templates.OPENINGS)
        self.rate_clauses = add_templates(sentence_templates.RATE_CLAUSES)
        self.evidence_connectives = add_templates(sentence_templates.EVIDENCE_CONNECTIVES)
        self.negation_openings = add_templates(sentence_templates.NEGATION_OPENINGS)
        self.negation_connectives = add_templates(sentence_templates.NEGATION_CONNECTIVES)
        self.normal_observations = add_templates(
            template for _, _, template in sentence_templates.NORMAL_OBSERVATIONS
        )
        self.generic_sentences = add_templates(
            template for _, template in sentence_templates.GENERIC_SENTENCES
        )
        self.non_ascii_sentences = add_templates(sentence_templates.NON_ASCII_SENTENCES)
        self.conclusion_openings = add_templates(sentence_templates.CONCLUSION_OPENINGS)
        self.severity_summaries = add_templates(sentence_templates.SEVERITY_SUMMARIES)
        self.comma, self.semicolon, self.conjunction = map(
            registry.add_literal, (", ", "; ", " and ")
        )
        self.period, self.space, self.paragraph_break = map(
            registry.add_literal, (".", " ", "\n\n")
        )
        self.renderer = PhraseRenderer(registry.phrases)


@functools.cache
def get_phrase_table() -> PhraseTable:
    return PhraseTable()
