"""spark-submit jobs/fit.py [options]"""

import sys

from shiftm3.cli import main

main(["fit", *sys.argv[1:]])
