"""spark-submit jobs/split.py [options]"""

import sys

from shiftm3.cli import main

main(["split", *sys.argv[1:]])
