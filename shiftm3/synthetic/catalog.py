"""The catalog of ECG findings, and the constraints on which findings can co-occur.

An entry in a table of findings has four lines:

    key, prevalence, severity, mutually exclusive group (or -), section of the interpretation
    the template of its statement in the report
    the template of its name in the interpretation
    the template of its evidence in the interpretation
"""

from dataclasses import dataclass

import numpy as np

from shiftm3.synthetic.chronic_findings import CHRONIC_FINDINGS
from shiftm3.synthetic.transient_findings import RHYTHMS, TRANSIENT_FINDINGS

SEVERITIES = ("normal", "borderline", "abnormal")
SECTIONS = ("rhythm", "limb", "inferior", "septal", "anterior", "lateral", "conclusion", "advice")


@dataclass(frozen=True)
class EcgFinding:
    key: str
    prevalence: float
    severity: int  # index in SEVERITIES
    group: str
    section: int  # index in SECTIONS
    is_chronic: bool
    statement: str
    name: str
    evidence: str


def _parse_findings(table: str, *, is_chronic: bool) -> list[EcgFinding]:
    findings = []
    for entry in table.strip().split("\n\n"):
        header, statement, name, evidence = entry.splitlines()
        key, prevalence, severity, group, section = header.split()
        findings.append(
            EcgFinding(
                key=key,
                prevalence=float(prevalence),
                severity=SEVERITIES.index(severity),
                group=key if group == "-" else group,
                section=SECTIONS.index(section),
                is_chronic=is_chronic,
                statement=statement,
                name=name,
                evidence=evidence,
            )
        )
    return findings


# Rhythms sort first, so a record's first finding is always its rhythm.
FINDINGS = sorted(
    _parse_findings(RHYTHMS + TRANSIENT_FINDINGS, is_chronic=False)
    + _parse_findings(CHRONIC_FINDINGS, is_chronic=True),
    key=lambda finding: (finding.group != "rhythm", finding.section),
)
_INDEX_BY_KEY = {finding.key: index for index, finding in enumerate(FINDINGS)}
PREVALENCE = np.array([finding.prevalence for finding in FINDINGS])
SEVERITY = np.array([finding.severity for finding in FINDINGS])
SECTION = np.array([finding.section for finding in FINDINGS])
IS_CHRONIC = np.array([finding.is_chronic for finding in FINDINGS])
IS_RHYTHM = np.array([finding.group == "rhythm" for finding in FINDINGS])
_MAX_MENTIONED_FINDINGS = 7


def get_finding_indices(keys: str) -> list[int]:
    """Return the index in FINDINGS of each space-separated key."""
    return [_INDEX_BY_KEY[key] for key in keys.split()]


def _get_group_indices(*groups: str) -> list[int]:
    return [index for index, finding in enumerate(FINDINGS) if finding.group in groups]


def to_padded_indices(findings: np.ndarray) -> np.ndarray:
    """Convert a (records, findings) mask to each record's first few indices, padded with -1."""
    indices = np.argsort(~findings, axis=1, kind="stable")[:, :_MAX_MENTIONED_FINDINGS]
    return np.where(np.take_along_axis(findings, indices, axis=1), indices, -1)


def get_max_severity(findings: np.ndarray) -> np.ndarray:
    """Return each record's highest severity, given a (records, findings) mask."""
    return (findings * SEVERITY).max(axis=1)


# Each group is in ascending order of prevalence. If two members are drawn, the first is kept.
EXCLUSIVE_GROUPS = [
    sorted(_get_group_indices(group), key=lambda index: PREVALENCE[index])
    for group in sorted({finding.group for finding in FINDINGS})
]
NO_PR_INTERVAL = get_finding_indices(
    "fibrillation rapid_fibrillation flutter junctional svt third_degree paced"
)
_QRS_AND_ST = _get_group_indices(
    "voltage", "anterior_q", "anterior_st", "inferior_st", "lateral_st"
)
# (causes, excluded): if any cause is present, the excluded findings are absent.
EXCLUSIONS = (
    (NO_PR_INTERVAL, _get_group_indices("av", "atrial") + get_finding_indices("pac")),
    (get_finding_indices("paced"), _get_group_indices("bundle", "axis", "qt")),
    (
        get_finding_indices("paced lbbb"),
        _QRS_AND_ST + get_finding_indices("inferior_infarct lateral_infarct lafb lpfb"),
    ),
)
# (general, specific): the general finding is never negated if the specific one is present.
SUBTYPES = (
    get_finding_indices("fibrillation rapid_fibrillation"),
    get_finding_indices("lvh lvh_strain"),
    get_finding_indices("pvc bigeminy"),
    get_finding_indices("left_axis lafb"),
    get_finding_indices("right_axis lpfb"),
)
# The interpretation cannot add these findings to the report's, as the measurements would disagree.
CONSTRAINS_MEASUREMENT = np.array(
    [finding.group in ("rhythm", "av", "bundle", "qt", "axis") for finding in FINDINGS]
)
