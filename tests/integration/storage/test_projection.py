import random
from datetime import date, datetime

import pytest
from chispa import assert_df_equality

from shiftm3.config.source import ColumnMapping, ProjectionSettings
from shiftm3.errors import InputError
from shiftm3.schema.ids import normalize_id
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.schema.times import parse_time, strip_time_text
from shiftm3.storage.projection import (
    find_mapped_fields,
    is_time_unreadable,
    project_records,
    require_readable_times,
)
from tests.support import value_cases as cases

NO_VIEWS = {"interpretation": None, "report": None}


def build_settings(columns, **settings):
    return ProjectionSettings(columns=ColumnMapping(**NO_VIEWS | columns), **settings)


def create_rows(spark, sql_type, values):
    rows = [("r", value) for value in values]
    return spark.createDataFrame(rows, f"record_id string, value {sql_type}").coalesce(1)


def project_values(spark, field, sql_type, values, **settings):
    """Return what a column of `values` becomes as `field`, as strings."""
    rows = create_rows(spark, sql_type, values)
    records = project_records(rows, build_settings({field: "value"}, **settings))
    return [row[0] for row in records.selectExpr(f"string({field})").collect()]


def test_projection_maps_irregular_names_and_keeps_text(spark):
    rows = spark.createDataFrame(
        [("007", " a\r\nb ", "µV", ("north",), "insert"), (" \t", None, "", None, "delete")],
        "` RECORD_ID ` string, `note.text` string, `Report Text` string,"
        " location struct<ward: string>, _change_type string",
    )
    columns = {"interpretation": "note.text", "report": "report text", "site": "location.ward"}
    settings = build_settings(columns)
    expected = spark.createDataFrame(
        [
            ("007", None, None, "north", " a\r\nb ", "µV", "insert"),
            (None, None, None, None, None, "", "delete"),
        ],
        f"{RECORDS.ddl}, _change_type string",
    )
    actual = project_records(rows, settings, ("_change_type",))
    assert_df_equality(actual, expected, ignore_nullable=True)
    assert find_mapped_fields(rows, settings.columns) == {"record_id", *columns}


def test_projection_joins_columns_and_nulls_id_with_missing_part(spark):
    rows = spark.createDataFrame(
        [
            ("a|b", "c", "ten", " ", "zero", "no", ["x", None, "y"]),
            ("a", "b|c", "NULL", "two", "\0", "no", []),
            ("a\\", "|c", None, None, None, "no", None),
            (" a", "0.0", None, None, None, "no", None),
            (None, "c", None, None, None, "no", None),
            ("north", " ", None, None, None, "no", None),
            ("north", "NA", None, None, None, "no", None),
        ],
        "a string, b string, report_10 string, report_2 string, report_0 string,"
        " report_source string, interpretation array<string>",
    )
    expected = spark.createDataFrame(
        [
            (r"a\|b|c", r"a\|b|c", "x; y", "zero; ten"),
            (r"a|b\|c", r"a|b\|c", None, "two"),
            (r"a\\|\|c", r"a\\|\|c", None, None),
            ("a|0", None, None, None),
            *[(None, None, None, None)] * 3,
        ],
        "record_id string, subject_id string, interpretation string, report string",
    )
    columns = ColumnMapping(record_id=["a", "b"], subject_id=["a", "b"], report="report_*")
    actual = project_records(rows, ProjectionSettings(columns=columns))
    assert_df_equality(actual.select(expected.columns), expected, ignore_nullable=True)


@pytest.mark.parametrize("sql_type", ["string", *cases.TYPED_IDS])
def test_projection_returns_canonical_ids(spark, sql_type):
    expected = cases.TYPED_IDS.get(sql_type, cases.STRING_IDS) | {None: None}
    expected |= {cases.ROUNDED_IDS.get(sql_type): None}
    actual = project_values(spark, "record_id", sql_type, expected)
    assert dict(zip(expected, actual, strict=True)) == expected


def test_projection_nulls_placeholder_subjects(spark):
    placeholders = [
        "NA",
        "UNKNOWN",
        " Unknown",
        "0",
        "0.0",
        "999999999",
        "north|unk",
        "TEST 1",
        None,
    ]
    subjects = ["NA1", "9999", "100", "north|7"]
    values, additional = placeholders + subjects, {"subject_placeholders": ["Test 1", "77"]}
    actual = project_values(spark, "subject_id", "string", values, **additional)
    assert actual == [None] * len(placeholders) + subjects
    actual = project_values(spark, "subject_id", "bigint", [0, -1, 999999999, 77, 7], **additional)
    assert actual == [None, None, None, None, "7"]


def test_projection_parses_time_strings_and_counts_unreadable_ones(spark):
    unreadable = [*cases.UNREADABLE_TIMES, "01/02/2024", "45323"]
    expected = [
        *((text, time, False) for text, time in cases.TIMES.items()),
        *((text, None, False) for text in [*cases.MISSING_TIMES, None]),
        *((text, None, True) for text in unreadable),
    ]
    rows = create_rows(spark, "string", [text for text, _, _ in expected])
    settings = build_settings({"event_time": "value"})
    rows = rows.selectExpr("*", "value AS text")
    rows = rows.withColumn("is_unreadable", is_time_unreadable(rows, settings))
    records = project_records(rows, settings, keep=["text", "is_unreadable"])
    actual = records.selectExpr("text", "string(event_time)", "is_unreadable").collect()
    assert list(map(tuple, actual)) == expected


def test_spark_and_python_agree_on_mutated_strings(spark):
    generator = random.Random(0)

    def mutate(text):
        index = generator.randrange(len(text) + 1)
        inserted = generator.choice(["", *"0129 -:./|TZ\n"])
        return text[:index] + inserted + text[index + generator.randrange(2) :]

    def parse_micros(text):
        time = parse_time(strip_time_text(text) or "")
        return time and round(time.replace(microsecond=0).timestamp()) * 10**6 + time.microsecond

    texts = [mutate(text) for text in [*cases.TIMES, *cases.STRING_IDS] * 40]
    settings = build_settings({"record_id": "value", "event_time": "value"})
    records = project_records(create_rows(spark, "string", texts), settings)
    actual = records.selectExpr("record_id", "unix_micros(event_time)").collect()
    expected = {text: (normalize_id(text), parse_micros(text)) for text in texts}
    assert dict(zip(texts, map(tuple, actual), strict=True)) == expected


@pytest.mark.parametrize(("time_format", "texts"), cases.FORMATTED_TIMES.items())
def test_projection_applies_time_format(spark, time_format, texts):
    actual = project_values(spark, "event_time", "string", texts, time_format=time_format)
    assert set(actual) == {"2024-02-01 20:44:00"}


@pytest.mark.parametrize(
    ("sql_type", "value"),
    [
        ("date", date(2024, 1, 2)),
        ("timestamp_ntz", datetime(2024, 1, 2)),
        ("string", "2024-01-02 00:00:00"),
        ("bigint", 1704153600),
    ],
)
def test_time_without_offset_is_utc_in_any_session_time_zone(spark, sql_type, value):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        actual = project_values(spark, "event_time", sql_type, [value], time_format="epoch-seconds")
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert actual == ["2024-01-02 09:00:00"]


@pytest.mark.parametrize(
    ("sql_type", "field"), [("bigint", "event_time"), ("map<int,int>", "site")]
)
def test_column_of_unsupported_type_is_named(spark, sql_type, field):
    with pytest.raises(InputError, match="'value' is of type"):
        project_values(spark, field, sql_type, [])


def test_require_readable_times_refuses_ambiguous_or_mostly_unreadable_column(spark):
    def check_times(*texts, **settings):
        rows = create_rows(spark, "string", texts)
        require_readable_times(rows, build_settings({"event_time": "value"}, **settings))

    check_times("01/31/2024 08:44", "01/02/2024", "2024-02-30", None, time_format="%m/%d/%Y")
    with pytest.raises(InputError, match=r"'value'.*day or the month.*source\.time_format"):
        check_times("01/31/2024 08:44", "01/02/2024")
    with pytest.raises(InputError, match="unreadable in 2 of 3"):
        check_times("2024-01-31", "2024-01-31 10:00 CST", "week 5")
