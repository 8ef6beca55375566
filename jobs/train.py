"""spark-submit jobs/train.py [options]"""

import sys

from shiftm3.cli import main

main(["train", *sys.argv[1:]])
