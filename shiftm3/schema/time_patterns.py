"""The grammar of time strings, for files and tables.

Rewrites convert each supported form of an upper-case string to the one that `CANONICAL_TIME`
matches. `schema.times` applies them in Python and `storage.time_expressions` in Spark SQL. A string
that no rule describes is unreadable: nothing is inferred from a partial match.
"""

import functools
import re

from shiftm3.config.source import NUMERIC_TIME_FORMATS
from shiftm3.schema.rewrites import Rewrite

MAX_TIME_LENGTH = 80
MONTH_ABBREVIATIONS = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
# For each numeric format: the milliseconds in one unit, and the Unix time of zero in milliseconds.
NUMERIC_TIME_SCALES = dict(
    zip(NUMERIC_TIME_FORMATS, [(1000, 0), (1, 0), (86_400_000, -2_209_161_600_000)], strict=True)
)
NUMBER_PATTERN = r"^-?\d+(?:[.,]\d+)?(?:E\d\d?)?$"
COMPACT_YEAR = r"(?:19|2[0-2])\d\d"  # excludes epoch seconds and Excel serial numbers
MONTH_NAME = (
    "JAN(?:UARY)?|FEB(?:RUARY)?|MAR(?:CH)?|APR(?:IL)?|MAY|JUNE?|JULY?|AUG(?:UST)?"
    "|SEP(?:T|TEMBER)?|OCT(?:OBER)?|NOV(?:EMBER)?|DEC(?:EMBER)?"
)
DATE_SEPARATOR = r"[-/. ] ?"
YEAR_LAST_PATTERN = rf"^(\d\d?){DATE_SEPARATOR}(\d\d?){DATE_SEPARATOR}(\d{{4}})(?!\d)"

_WEEKDAY = r"(?:MON|TUES?|WED(?:NES)?|THU(?:RS?)?|FRI|SAT(?:UR)?|SUN)(?:DAY)?"
_MONTH, _DAY_ONLY = r"0?[1-9]|1[0-2]", r"1[3-9]|[23]\d"
_ORDINAL_DAY = r"(\d\d?)(?:ST|ND|RD|TH)?"
_DATE = r"\d{4}-\w{1,9}-\d\d?"
_HL7_OFFSET = r"[+-]\d{4}"
_YEAR_LAST = rf"{DATE_SEPARATOR}(\d{{4}})(?!\d)"

# Groups: year, month, day, hour, minute, second, fraction, A or P, and the offset's sign, hours
# and minutes. A zone name such as CST is not accepted: it is used in Chicago, Havana and Shanghai.
CANONICAL_TIME = (
    rf"^(\d{{4}})-({_MONTH}|{MONTH_NAME})-(\d\d?)"
    r"(?:(?:[T_:]|,? +(?:AT |- )?)([01]?\d|2[0-3]|24(?=:00(?::00(?:\.0+)?)?(?![:.\d]))):([0-5]?\d)"
    r"(?::([0-5]?\d)(?:(?:[.,]|:(?=\d{3}))(\d{1,6})\d*)?)? *(?:([AP])\.?M\.?)?"
    r" *(?:Z|UTC|GMT)?(?:([+-])(0?\d|1[0-4])(?::?(00|30|45))?(?: UTC| GMT)?)?)?$"
)
CANONICAL_GROUP_COUNT = 11

LAYOUT_REWRITES = (
    Rewrite(rf"^{_WEEKDAY}\.?,? +", ""),
    Rewrite(r"([+-]\d\d:\d\d|Z)\[[\w/+-]+\]$", "$1"),  # Java's region after the offset
    Rewrite(r"^(\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?),? +(.+)$", "$2 $1"),  # the time before the date
    Rewrite(r"^([A-Z]+ +\d\d?) (\d\d:.+) (\d{4})$", "$1 $3 $2"),  # C's ctime
)
_DATE_REWRITES = (
    # HL7 v2: YYYY[MM[DD[HH[MM[SS[.S]]]]]][+/-ZZZZ]
    Rewrite(rf"^({COMPACT_YEAR})(?=$|{_HL7_OFFSET}$)", "$1-01-01 00:00"),
    Rewrite(rf"^({COMPACT_YEAR})(\d\d)(?=$|{_HL7_OFFSET}$)", "$1-$2-01 00:00"),
    Rewrite(rf"^({COMPACT_YEAR})(\d\d)(\d\d)(?=$|{_HL7_OFFSET}$)", "$1-$2-$3 00:00"),
    Rewrite(rf"^({COMPACT_YEAR})(\d\d)(\d\d)[T _]?(\d\d)(?=$|Z$|{_HL7_OFFSET}$)", "$1-$2-$3 $4:00"),
    Rewrite(rf"^({COMPACT_YEAR})(\d\d)(\d\d)[T _]?(?=\d)", "$1-$2-$3 "),
    Rewrite(rf"^(\d{{4}})[/.年 ] ?(\d\d?|{MONTH_NAME})[/.月 ] ?(\d\d?)日?", "$1-$2-$3"),
    # SAS's 31JAN2024, Oracle's 31-JAN-2024 and SQL Server's JAN 31 2024
    Rewrite(rf"^{_ORDINAL_DAY}[-/. ]*({MONTH_NAME})[-/., ]*(\d{{4}})(?!\d)", "$3-$2-$1"),
    Rewrite(rf"^({MONTH_NAME})[-/. ]+{_ORDINAL_DAY}[-/, ]+(\d{{4}})(?!\d)", "$3-$1-$2"),
    # Numeric dates that have only one valid order
    Rewrite(rf"^({_DAY_ONLY}){DATE_SEPARATOR}(\d\d?){_YEAR_LAST}", "$3-$2-$1"),
    Rewrite(rf"^(\d\d?){DATE_SEPARATOR}({_DAY_ONLY}){_YEAR_LAST}", "$3-$1-$2"),
    Rewrite(rf"^0?([1-9]|1[0-2]){DATE_SEPARATOR}0?\1{_YEAR_LAST}", "$2-$1-$1"),
)
_CLOCK_REWRITES = (
    Rewrite(rf"^({_DATE})(?:[T_-]| +)(\d\d?)([.-])(\d\d)\3(\d\d)", "$1 $2:$4:$5"),  # Oracle, Db2
    Rewrite(rf"^({_DATE})(?:[T_]| +)(\d\d)(\d\d)(\d\d)(?!\d)", "$1 $2:$3:$4"),
    Rewrite(rf"^({_DATE})(?:[T_]| +)(\d\d|\d(?=\.))\.?(\d\d)(?![\d.,:])", "$1 $2:$3"),
    Rewrite(rf"^({_DATE})(?:T|,? +)(\d\d?)(?=$|Z$| ?[AP]M$)", "$1 $2:00"),
)
# For each strptime directive: the component that it captures, and its pattern.
_DIRECTIVES = {
    "%Y": ("year", r"\d{4}"),
    "%m": ("month", r"1[0-2]|0?[1-9]"),
    **dict.fromkeys(("%b", "%B"), ("month", MONTH_NAME)),
    "%d": ("day", r"3[01]|[12]\d|0?[1-9]"),
    **dict.fromkeys(("%H", "%I"), ("hour", r"2[0-3]|[01]?\d")),
    "%M": ("minute", r"[0-5]?\d"),
    "%S": ("second", r"[0-5]?\d"),
    "%f": ("fraction", r"\d+"),
    "%p": ("meridiem", "[AP]M"),
    "%z": ("offset", r"Z|[+-]\d\d:?\d\d"),
    "%Z": ("offset", "UTC|GMT"),
    **dict.fromkeys(("%a", "%A"), (None, _WEEKDAY)),
    "%%": (None, "%"),
}
_CENTURIES = (("19", r"69|[7-9]\d"), ("20", r"\d\d"))  # of %y, as in strptime
_CANONICAL_TEMPLATE = "{year}-{month}-{day} {hour}:{minute}:{second}.{fraction}{meridiem}{offset}"


@functools.cache
def build_time_rewrites(time_format: str | None, day_first: bool | None) -> tuple[Rewrite, ...]:
    """Return the rewrites to the canonical form.

    A string that matches `time_format` is read by it. `day_first` is the order for a date such as
    01/02/2024, and defaults to the order in `time_format`. Without either, that date is unreadable.
    """
    pattern = time_format or ""
    if day_first is None and "%d" in pattern and "%m" in pattern:
        day_first = pattern.index("%d") < pattern.index("%m")
    ordered = Rewrite(YEAR_LAST_PATTERN, "$3-$2-$1" if day_first else "$3-$1-$2")
    return (
        *(_translate_time_format(pattern) if "%" in pattern else ()),
        *LAYOUT_REWRITES,
        *_DATE_REWRITES,
        *(() if day_first is None else (ordered,)),
        *_CLOCK_REWRITES,
    )


def _translate_time_format(time_format: str) -> list[Rewrite]:
    """Convert a strptime pattern to one rewrite, or to one for each century if it has %y."""
    rewrites = []
    for century, short_year in _CENTURIES if "%y" in time_format else [("", "")]:
        directives = _DIRECTIVES | {"%y": ("year", short_year)}
        pattern, groups = "^", dict[str, str]()
        for token in re.findall(r"%.|\s+|.", time_format.strip()):
            literal = r"\s+" if token.isspace() else re.escape(token.upper())
            component, token_pattern = directives.get(token, (None, literal))
            is_captured = component is not None and component not in groups
            if component and is_captured:
                groups[component] = f"${len(groups) + 1}"
            pattern += f"({token_pattern})" if is_captured else f"(?:{token_pattern})"
        defaults = dict.fromkeys(("hour", "minute", "second", "fraction"), "0")
        values = defaults | {"meridiem": "", "offset": ""} | groups
        rewrites.append(Rewrite(f"{pattern}$", century + _CANONICAL_TEMPLATE.format(**values)))
    return rewrites
