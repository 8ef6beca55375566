import pytest

from shiftm3.pipelines.ingest.counts import redact_path
from shiftm3.readers.file_numbers import FileIdentity, assign_file_numbers

MONDAY, TUESDAY = (FileIdentity("a.csv", f"/{day}/a.csv", day) for day in ("mon", "tue"))
CORRECTED_MONDAY = MONDAY._replace(fingerprint="corrected")
COPY_OF_MONDAY = MONDAY._replace(path="/new/a.csv")


@pytest.mark.parametrize(
    ("registered", "unregistered_names", "expected_numbers", "expected_entries"),
    [
        ({}, {}, {TUESDAY: 2, MONDAY: 1}, [MONDAY, TUESDAY]),
        ({TUESDAY: 1}, {}, {MONDAY: 2, TUESDAY: 1}, [MONDAY]),
        ({MONDAY: 1}, {"a.csv": [TUESDAY.path]}, {TUESDAY: 2}, [TUESDAY]),
        ({MONDAY: 2, TUESDAY: 1}, {}, {CORRECTED_MONDAY: 2}, [CORRECTED_MONDAY]),
        ({MONDAY: 1}, {}, {COPY_OF_MONDAY: 1}, []),
        (
            {MONDAY: 1},
            {},
            {CORRECTED_MONDAY: 1, COPY_OF_MONDAY: 2},
            [CORRECTED_MONDAY, COPY_OF_MONDAY],
        ),
        ({}, {"a.csv": []}, {MONDAY: 2}, [MONDAY]),
        ({}, {"a.csv": [TUESDAY.path]}, {MONDAY: 2, TUESDAY: 1}, [MONDAY, TUESDAY]),
    ],
    ids=[
        *("together", "apart", "name_has_owner", "corrected", "copy", "copy_of_old_content"),
        *("format_1_other_file", "format_1_same_file"),
    ],
)
def test_assign_file_numbers(registered, unregistered_names, expected_numbers, expected_entries):
    numbers, entries = assign_file_numbers(expected_numbers, registered, unregistered_names)
    assert numbers == expected_numbers
    assert entries == {file: expected_numbers[file] for file in expected_entries}


@pytest.mark.parametrize(
    ("input_path", "path", "expected"),
    [
        ("/x12345", "/x12345/p10005439/s47620441/47620441.mat", "/x12345/p#/s#/#.mat"),
        ("/12345/in", "/12345/in/MRN77001.json", "/12345/in/MRN#.json"),
        ("/in/12*", "/in/123456.csv", "/in/#.csv"),
        ("/in", "/in/2024/20240131/part-00012.csv", "/in/2024/20240131/part-00012.csv"),
    ],
)
def test_redact_path_masks_possible_ids(input_path, path, expected):
    assert redact_path(path, input_path) == expected
