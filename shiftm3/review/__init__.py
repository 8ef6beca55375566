"""The review queue, reviewer decisions and precision estimates.

A decision passes through these modules, in order:

- `queue`, `context` and `queue_builder` select the open cases, and `page` renders them.
- `decisions_file` parses the CSV file that the page saves.
- `reconcile` compares the file's rows with the stored decisions.
- `recording` appends to the `reviews` table, for both the CSV import and `INSERT INTO reviews`.
- `decisions` applies the stored decisions to the flags, the queue and the training data.
- `cases`, `precision` and `status` compute the figures that `shiftm3 status` prints.
"""
