"""spark-submit jobs/demo.py [options]"""

import sys

from shiftm3.cli import main

main(["demo", *sys.argv[1:]])
