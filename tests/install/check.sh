#!/usr/bin/env bash
# Builds the wheel, installs it outside the checkout with no constraints and no extras, and uses it.
# With --lowest, it takes the lowest version of each dependency that pyproject.toml allows, adds the
# extras, and uses every part that has a dependency of its own.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
uv=$root/.venv/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset "${!DEADPAN_@}"

"$uv" build --quiet --wheel --out-dir . "$root"
"$uv" venv --quiet --python "${PYTHON:-$root/.venv/bin/python}" environment
install=("$uv" pip install --quiet --python environment)
if [ "${1:-}" = --lowest ]; then
  "${install[@]}" --resolution lowest-direct --requirements "$root/pyproject.toml" \
    --extra accurate --extra parquet
  "${install[@]}" --no-deps ./*.whl
else
  "${install[@]}" ./*.whl
fi

environment/bin/deadpan replay --fresh "$root/examples/sample.ndjson" > flags.ndjson
grep --quiet '"flagged":true' flags.ndjson
environment/bin/python "$root/tests/install/use.py" "$@"
mkdir first-run
(cd first-run && ../environment/bin/python "$root/tests/install/first_run.py")
echo "The installed wheel works."
