"""Definitions of the warehouse tables, grouped by the job that writes them."""
