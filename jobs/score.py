"""spark-submit jobs/score.py [options]"""

import sys

from shiftm3.cli import main

main(["score", *sys.argv[1:]])
