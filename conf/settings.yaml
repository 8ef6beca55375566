# An example for `--config`, which the Databricks bundle also reads. Each value is the default.
warehouse: warehouse # a directory, a URI or catalog.schema

source:
  table: null # a Delta directory, table or view; null selects the warehouse's `records` table
  columns: # the source column of each field
    record_id: record_id
    subject_id: subject_id # subject_id, event_time and site may be null if the source lacks them
    event_time: event_time
    site: site
    interpretation: interpretation
    report: report # a list concatenates several columns

model:
  recipe: default
  device: auto # auto, cpu or cuda

screen:
  false_flag_rate: null # the fraction of clean records to flag; null selects the recipe's rate
  max_silent_days: 3 # alert when the source has not changed for this many days
