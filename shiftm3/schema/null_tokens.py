"""Strings that exports write in place of a missing value. All are compared in lower case."""

# In a text. "None" and "-" are excluded, because a report can consist of either.
TEXT_NULL_TOKENS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "\\n")
MAX_TEXT_NULL_TOKEN_LENGTH = max(map(len, TEXT_NULL_TOKENS))

# In an id, a site or a time.
NULL_TOKENS = (*TEXT_NULL_TOKENS, "none", "nat", "-", "(null)", "<null>", "[null]")

# In a subject id. Treating one of these as a patient would merge all unidentified patients.
SUBJECT_PLACEHOLDERS = (
    *("unknown", "unk", "unidentified", "anonymous", "missing", "not available", "?", ".", "--"),
    *("-1", "000-00-0000", "999-99-9999", "00000000-0000-0000-0000-000000000000"),
    *("0" * length for length in range(1, 33)),
    *("9" * length for length in range(6, 21)),  # shorter runs occur in sequential ids
)

# Unicode whitespace, and NUL, which SQL Server's bcp writes for an empty string.
PADDING_CHARACTERS = (
    "\0\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    + "".join(map(chr, range(0x2000, 0x200B)))
)
PADDING_CLASS = "[" + "".join(f"\\u{ord(character):04x}" for character in PADDING_CHARACTERS) + "]"
