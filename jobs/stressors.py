"""spark-submit jobs/stressors.py [options]"""

import sys

from shiftm3.cli import main

main(["stressors", *sys.argv[1:]])
