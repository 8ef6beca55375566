import io
from pathlib import Path

import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from shiftm3.errors import ParseError
from shiftm3.readers.matlab import read_variables

SCIPY_SAMPLES = Path(scipy.io.__file__).parent / "matlab/tests/data"


def build_mat_file(variables, compress=False):
    scipy.io.savemat(stream := io.BytesIO(), variables, do_compression=compress)
    return stream.getvalue()


@given(
    st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1),
    st.integers(0, 2**63 - 1),
    st.booleans(),
)
def test_read_variables_inverts_savemat(text, number, compress):
    content = build_mat_file(
        {"other": {"a": [1.5]}, "text": text, "id": number, "none": ""}, compress
    )
    expected = {"text": [text], "id": [str(number)], "none": []}
    assert read_variables(content, expected) == expected


@pytest.mark.parametrize("name", ["teststring", "teststringarray", "testunicode", "testonechar"])
def test_read_variables_matches_loadmat_on_matlab_files(name):
    files = list(SCIPY_SAMPLES.glob(f"{name}_[67].*.mat"))
    if not files:
        pytest.skip("this SciPy has no sample files")
    for file in files:
        expected = [row.rstrip(" ") for row in scipy.io.loadmat(file)[name]]
        assert read_variables(file.read_bytes(), [name]) == {name: expected}


@pytest.mark.parametrize("compress", [False, True])
def test_corrupt_byte_raises_only_parse_error(compress):
    content = build_mat_file({"id": 4, "report": "sinus rhythm"}, compress)
    error_count = 0
    for index in range(len(content)):
        for byte in (b"\x00", b"\x01", b"\x0f", b"\x7f", b"\xff"):
            try:
                read_variables(content[:index] + byte + content[index + 1 :], ["id", "report"])
            except ParseError:
                error_count += 1
    assert 0 < error_count < 5 * len(content)  # the header's description is not validated
