"""spark-submit jobs/sql.py [options]"""

import sys

from shiftm3.cli import main

main(["sql", *sys.argv[1:]])
