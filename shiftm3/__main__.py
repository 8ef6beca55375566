"""The entry point of `python -m shiftm3`."""

from shiftm3.cli import main

main()
