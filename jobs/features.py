"""spark-submit jobs/features.py [options]"""

import sys

from shiftm3.cli import main

main(["features", *sys.argv[1:]])
