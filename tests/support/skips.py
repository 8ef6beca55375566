"""A pytest plugin that turns an unexpected skip into a failure when CI=true."""

import os
import re

import pytest


def is_expected_skip(reason):
    """CI has no CUDA device, and has the real data only if .ci/run found it."""
    if "SHIFTM3_REAL_DATA" in reason:
        return not os.getenv("SHIFTM3_REAL_DATA")
    return re.search(r"\b(CUDA|GPU)\b", reason) is not None


def fail_unexpected_skip(report):
    if os.getenv("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if not is_expected_skip(reason):
            report.outcome = "failed"
            report.longrepr = f"Unexpected skip with CI=true. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_unexpected_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_unexpected_skip((yield))
