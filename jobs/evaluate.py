"""spark-submit jobs/evaluate.py [options]"""

import sys

from shiftm3.cli import main

main(["evaluate", *sys.argv[1:]])
