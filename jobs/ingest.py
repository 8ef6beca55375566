"""spark-submit jobs/ingest.py [options]"""

import sys

from shiftm3.cli import main

main(["ingest", *sys.argv[1:]])
