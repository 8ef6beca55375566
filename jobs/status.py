"""spark-submit jobs/status.py [options]"""

import sys

from shiftm3.cli import main

main(["status", *sys.argv[1:]])
