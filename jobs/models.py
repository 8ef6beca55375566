"""spark-submit jobs/models.py [options]"""

import sys

from shiftm3.cli import main

main(["models", *sys.argv[1:]])
