"""Migrations of the stored tables from one warehouse format to the next."""
