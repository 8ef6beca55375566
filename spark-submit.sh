#!/usr/bin/env bash
# ./spark-submit.sh JOB [options]: selects the driver's Python and runs shiftm3/submit.py with it.
set -euo pipefail
root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")" && pwd)
export PYTHONPATH="$root${PYTHONPATH:+:$PYTHONPATH}"

# Use the first Python that has the dependencies: the configured, the activated or the checkout's.
check_dependencies='import importlib.util as util, os, sys
has_spark = os.getenv("SPARK_HOME") or util.find_spec("pyspark")
has_libraries = all(map(util.find_spec, ["filelock", "numba", "pydantic", "safetensors"]))
sys.exit(not (sys.version_info >= (3, 12) and has_spark and has_libraries))'
for python in "${PYSPARK_DRIVER_PYTHON:-}" "${PYSPARK_PYTHON:-}" python3 "$root/.venv/bin/python"; do
  if [ -n "$python" ] && "$python" -c "$check_dependencies" 2>/dev/null; then
    exec "$python" -m shiftm3.submit "$@"
  fi
done

echo "Installing the dependencies in $root/.venv..." >&2
make --silent -C "$root" .venv/.local >&2
exec "$root/.venv/bin/python" -m shiftm3.submit "$@"
