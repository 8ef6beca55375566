"""Literal tables for chispa tests."""

from chispa import assert_df_equality


def assert_rows(actual, ddl, *rows):
    """Assert that the columns of `actual` that `ddl` names hold exactly `rows`, in any order."""
    expected = actual.sparkSession.createDataFrame(list(rows), ddl)
    assert_df_equality(
        actual.select(expected.columns),
        expected,
        ignore_row_order=True,
        ignore_nullable=True,
        ignore_metadata=True,
    )
