"""The time grammar of `schema.time_patterns` as Spark SQL. Arguments and results are SQL."""

from shiftm3.schema.null_tokens import NULL_TOKENS, PADDING_CHARACTERS
from shiftm3.schema.rewrites import Rewrite
from shiftm3.schema.time_patterns import (
    CANONICAL_GROUP_COUNT,
    CANONICAL_TIME,
    MAX_TIME_LENGTH,
    MONTH_ABBREVIATIONS,
    NUMBER_PATTERN,
    NUMERIC_TIME_SCALES,
    build_time_rewrites,
)
from shiftm3.storage.sql_fragments import (
    bind_variable,
    build_literal,
    build_literal_list,
    build_match,
    build_rewrites,
)

# The ISO 8601 strings that Spark's cast reads in the same way as the grammar, and much faster.
_ISO_DATE = r"^[12]\d\d\d-\d\d-\d\d"
_ISO_TIME = rf"{_ISO_DATE}[T ](?:[01]\d|2[0-3]):\d\d:[0-5]\d(?:\.\d{{1,9}})?"
_ISO_FORMS = (
    (rf"{_ISO_TIME}\z", "Z"),
    (rf"{_ISO_TIME}(?:Z|[+-](?:0\d|1[0-4]):(?:00|30|45))\z", ""),
    (rf"{_ISO_DATE}\z", " 00:00:00Z"),
)
_IS_UTC_SESSION = "current_timezone() IN ('UTC', 'Etc/UTC')"  # then no zone has to be parsed
_MIN_MILLISECONDS, _MAX_MILLISECONDS = -62_135_596_800_000, 253_402_300_799_999  # years 1 to 9999


def build_stripped_time_text(text: str) -> str:
    """Return the equivalent of `strip_time_text` on the string `text`."""
    stripped = f"btrim({text}, {build_literal(PADDING_CHARACTERS)})"
    null_tokens = build_literal_list(["", *NULL_TOKENS])
    return f"if(lower({stripped}) IN {null_tokens}, NULL, upper({stripped}))"


def build_parsed_time(text: str, time_format: str | None) -> str:
    """Return the timestamp that the string `text` spells, or null. The expression cannot fail."""
    rewritten = build_rewrites("time_text", build_time_rewrites(time_format, None))
    parsed = bind_variable("canonical_time", rewritten, _build_timestamp("canonical_time"))
    if time_format in NUMERIC_TIME_SCALES:
        is_number = build_match("time_text", NUMBER_PATTERN)
        parsed = f"if({is_number}, {_build_numeric_time('time_text', time_format)}, {parsed})"
    general_case = bind_variable(
        "time_text",
        build_stripped_time_text(text),
        f"if(length(time_text) <= {MAX_TIME_LENGTH}, {parsed}, NULL)",
    )
    # A pattern such as %Y-%d-%m changes the meaning of a string that looks like ISO 8601.
    iso_forms = () if (time_format or "").startswith("%Y-%d") else _ISO_FORMS
    iso_cases = " ".join(
        f"WHEN {build_match(text, pattern)}"
        f" THEN try_cast(if({_IS_UTC_SESSION}, {text}, concat({text}, '{suffix}')) AS TIMESTAMP)"
        for pattern, suffix in iso_forms
    )
    return f"CASE {iso_cases} WHEN {text} IS NOT NULL THEN {general_case} END"


def _build_numeric_time(text: str, time_format: str) -> str:
    unit, origin = NUMERIC_TIME_SCALES[time_format]
    milliseconds = f"rint(try_cast(replace({text}, ',', '.') AS DOUBLE) * {unit}) + {origin}"
    return _build_bounded(milliseconds, f"timestamp_millis(try_cast({milliseconds} AS BIGINT))")


def _build_timestamp(text: str) -> str:
    """Return the timestamp for a string that matches CANONICAL_TIME, and null for any other."""
    references = ",".join(f"${group + 1}" for group in range(CANONICAL_GROUP_COUNT))
    groups = f"split({build_rewrites(text, [Rewrite(CANONICAL_TIME, references)])}, ',')"
    texts = [f"time_groups[{index}]" for index in range(CANONICAL_GROUP_COUNT)]
    numbers = [f"coalesce(try_cast({group} AS INT), 0)" for group in texts]
    year, month, day, hour, minute, second, _, _, _, offset_hours, offset_minutes = numbers
    month_name, fraction, meridiem, sign = texts[1], *texts[6:9]
    month_index = f"int(instr('{MONTH_ABBREVIATIONS}', left({month_name}, 3)) div 3)"
    month = f"if({month} > 0, {month}, {month_index} + 1)"
    hour = (
        f"CASE WHEN {meridiem} = '' THEN {hour} WHEN {meridiem} = 'P' THEN {hour} % 12 + 12"
        f" WHEN {hour} <= 12 THEN {hour} % 12 END"
    )
    offset = f"if({sign} = '-', -1, 1) * (60 * {offset_hours} + {offset_minutes})"
    midnight = f"try_make_timestamp(if({year} > 0, {year}, NULL), {month}, {day}, 0, 0, 0, 'UTC')"
    microseconds = (
        f"unix_micros({midnight}) + 1000000L * (60 * (60 * {hour} + {minute} - {offset}) + {second})"
        f" + try_cast(rpad({fraction}, 6, '0') AS INT)"
    )
    bounded = _build_bounded("floor(time_micros / 1000BD)", "timestamp_micros(time_micros)")
    timestamp = bind_variable("time_micros", microseconds, bounded)
    return (
        f"if({build_match(text, CANONICAL_TIME)},"
        f" {bind_variable('time_groups', groups, timestamp)}, NULL)"
    )


def _build_bounded(milliseconds: str, timestamp: str) -> str:
    is_in_range = f"{milliseconds} >= {_MIN_MILLISECONDS} AND {milliseconds} <= {_MAX_MILLISECONDS}"
    return f"if({is_in_range}, {timestamp}, NULL)"
