"""The directory or schema that holds all tables."""

from pyspark.sql import SparkSession

from shiftm3.schema.table import TableSchema
from shiftm3.storage.location import Location
from shiftm3.storage.table import Table


class Warehouse:
    """Gives access to each table by its definition: `warehouse[RECORDS].read()`."""

    def __init__(self, spark: SparkSession, location: str) -> None:
        self.spark = spark
        self.location = Location.parse(location, min_parts=2)

    def __getitem__(self, schema: TableSchema) -> Table:
        return Table(self.spark, self.location / schema.name, schema)
