"""spark-submit jobs/study.py [options]"""

import sys

from shiftm3.cli import main

main(["study", *sys.argv[1:]])
