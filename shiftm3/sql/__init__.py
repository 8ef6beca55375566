"""The `sql` command: user statements over the warehouse's tables. Start at `execution`."""
