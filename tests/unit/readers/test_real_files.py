import pandas as pd

from shiftm3.config.source import ColumnMapping
from shiftm3.readers.base import InputFile, ReadOptions
from shiftm3.readers.meeti import MIMIC_COLUMNS
from shiftm3.readers.registry import read_file
from tests.support.ptbxl import read_ptbxl


def parse_file(path, columns):
    return list(read_file(InputFile(str(path)), ReadOptions(columns)))


def test_ptbxl_expands_every_code_and_drops_edit_note(real_data):
    records = read_ptbxl(real_data / "ptbxl")
    assert len(records) == records.record_id.nunique() == 17_418
    assert records.subject_id.str.isdigit().all()
    assert records.interpretation[0].count("; ") == 2  # two of its three likelihoods are 0
    assert not records.report.str.contains("Edit:").any()


def test_mts_dialog_texts_match_pandas(real_data):
    columns = ColumnMapping(
        record_id=["_file", "ID"], interpretation="dialogue", report="section_text"
    )
    files = sorted((real_data / "mts_dialog").glob("*.csv"))
    results = [result for file in files for result in parse_file(file, columns)]
    expected = pd.concat(pd.read_csv(file, keep_default_na=False) for file in files)
    assert len({(r.file, *r.record_id) for r in results}) == 1301
    assert [r.interpretation[0] for r in results] == list(expected.dialogue)
    assert [r.report[0] for r in results] == list(expected.section_text)


def test_meeti_texts_match_pandas(real_data):
    file = real_data / "meeti/pairs.jsonl"
    results = parse_file(
        file, ColumnMapping(record_id="study_id", interpretation="LLM_Interpretation")
    )
    expected = pd.read_json(file, lines=True)
    assert [r.interpretation[0] for r in results] == list(expected.LLM_Interpretation)


def test_mimic_gives_reports_or_times(real_data):
    directory = real_data / "mimic_iv_ecg"
    columns = ColumnMapping(record_id="study_id", interpretation=None, report="report_*")
    reports = parse_file(directory / "machine_measurements.csv", columns)
    assert [len(r.report) for r in reports] == [18] * 13
    for name, has_cart in (("machine_measurements.csv", True), ("record_list.csv", False)):
        study = parse_file(directory / name, MIMIC_COLUMNS)[0]
        assert (study.event_time[:2], bool(study.site)) == ("21", has_cart)
