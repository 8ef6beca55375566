"""Plain table names resolve to the warehouse, whatever else the Spark session contains."""

import pytest

from shiftm3.errors import ShiftM3Error, UsageError, WarehouseError
from shiftm3.schema.registry import TABLES
from shiftm3.schema.tables.score import FLAGS
from shiftm3.sql import views
from shiftm3.sql.execution import execute_statement


def fetch_rows(warehouse, statement):
    return execute_statement(warehouse, statement, row_limit=100).rows


def list_temporary_views(spark):
    return {row.viewName for row in spark.sql("SHOW VIEWS").collect() if row.isTemporary}


@pytest.fixture
def other_tables(spark, tmp_path):
    """The tables `flags` and `previous_flags` in the session's current schema."""
    spark.sql(f"CREATE SCHEMA other_project LOCATION '{tmp_path / 'other'}'")
    spark.sql("USE other_project")
    for name in ("flags", "previous_flags"):
        spark.sql(f"CREATE TABLE {name} (record_id string) USING parquet")
    yield
    spark.sql("USE default")
    spark.sql("DROP SCHEMA other_project CASCADE")


@pytest.fixture
def caller_views(spark):
    """The caller's temporary views: `flags` and `splits`, and one view over each of two others."""
    initial_names = list_temporary_views(spark)
    spark.sql("SELECT 'caller' AS record_id").createTempView("base")
    spark.sql("CREATE TEMPORARY VIEW flags AS SELECT * FROM base")
    spark.sql("CREATE TEMPORARY VIEW dependent AS SELECT * FROM flags")
    spark.range(3).createTempView("splits")
    yield
    for name in list_temporary_views(spark) - initial_names:
        spark.catalog.dropTempView(name)


@pytest.mark.usefixtures("other_tables")
def test_missing_table_never_resolves_to_current_schema(warehouse):
    for statement in (
        "SELECT count(*) FROM flags",
        "SELECT * FROM `FLAGS` LIMIT 0",
        "SELECT (SELECT count(*) FROM previous_flags)",
        "SELECT * FROM IDENTIFIER('fl' || 'ags')",
        "DESCRIBE flags",
        "DESCRIBE TABLE EXTENDED `flags`",
        "DESCRIBE HISTORY flags",
        "DESCRIBE QUERY SELECT * FROM flags",
        "SHOW COLUMNS IN flags",
        "EXPLAIN FORMATTED SELECT * FROM flags",
    ):
        with pytest.raises(
            WarehouseError, match=r"`(previous_)?flags` cannot be found.* no tables"
        ):
            fetch_rows(warehouse, statement)

    assert fetch_rows(warehouse, "SELECT count(*) AS flags FROM other_project.flags") == [("0",)]
    assert fetch_rows(warehouse, "WITH flags AS (SELECT 1) SELECT * FROM flags") == [("1",)]
    assert fetch_rows(warehouse, "DESCRIBE other_project.flags")[0][0] == "record_id"
    assert "Physical Plan" in fetch_rows(warehouse, "EXPLAIN SELECT 1 AS records")[0][0]


@pytest.mark.usefixtures("other_tables", "caller_views")
def test_caller_views_are_preserved_and_do_not_shadow_the_warehouse(spark, scored_warehouse):
    initial_names = list_temporary_views(spark)
    flags = scored_warehouse[FLAGS].read()
    flags.createTempView("cached_flags")
    spark.catalog.cacheTable("cached_flags")
    spark.catalog.cacheTable("splits")

    expected = [(str(flags.count()),)]
    assert fetch_rows(scored_warehouse, "SELECT count(*) FROM flags") == expected
    assert fetch_rows(scored_warehouse, "SELECT count(*) FROM flags, base") == expected
    assert fetch_rows(scored_warehouse, "SELECT * FROM dependent") == [("caller",)]
    with pytest.raises(UsageError, match="`dependent` reads the session's temporary view `flags`"):
        fetch_rows(scored_warehouse, "SELECT count(*) FROM flags, dependent")
    with pytest.raises(WarehouseError, match="`splits` cannot be found"):
        fetch_rows(scored_warehouse, "SELECT * FROM splits")
    with pytest.raises(ShiftM3Error, match="The query failed"):
        fetch_rows(scored_warehouse, "SELECT raise_error(record_id) FROM flags")

    assert list_temporary_views(spark) == initial_names | {"cached_flags"}
    assert spark.catalog.isCached("splits")
    assert spark.catalog.isCached("cached_flags")
    assert spark.table("splits").count() == 3
    spark.sql("SELECT 'replaced' AS record_id").createOrReplaceTempView("base")
    assert spark.table("dependent").collect() == [("replaced",)]  # `flags` is still a SQL view


@pytest.mark.usefixtures("caller_views")
def test_show_and_describe_do_not_read_previous_flags(scored_warehouse, monkeypatch):
    def fail_to_read(warehouse):
        raise AssertionError

    monkeypatch.setattr(views, "read_previous_flags", fail_to_read)
    listed_names = {row[1] for row in fetch_rows(scored_warehouse, "SHOW TABLES")}
    existing_names = {name for name, schema in TABLES.items() if scored_warehouse[schema].exists()}
    assert "splits" not in existing_names
    assert listed_names & {*TABLES, "previous_flags"} == existing_names | {"previous_flags"}
    columns = fetch_rows(scored_warehouse, "SHOW COLUMNS IN previous_flags")
    assert [name for (name,) in columns] == FLAGS.names
    descriptions = fetch_rows(scored_warehouse, "DESCRIBE flags")
    assert [(name, comment) for name, _, comment in descriptions] == [
        (name, comment) for name, _, comment in FLAGS.columns
    ]
