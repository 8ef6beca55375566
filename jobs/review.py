"""spark-submit jobs/review.py [options]"""

import sys

from shiftm3.cli import main

main(["review", *sys.argv[1:]])
