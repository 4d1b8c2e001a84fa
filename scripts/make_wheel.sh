#!/bin/sh
# Builds the wheel into FOLDER, with the shared libraries that it needs.
#
#   make_wheel.sh FOLDER
set -eu
cd "$(dirname "$0")/.."

tools=$PWD/build/wheel-tools
bare=build/wheel-bare
[ -x "$tools/bin/python" ] || python3 -m venv --clear "$tools"
export PATH="$tools/bin:$PATH" PIP_DISABLE_PIP_VERSION_CHECK=1
python -m pip install --quiet -r scripts/requirements-wheel.txt

rm -rf $bare
if [ "$(uname)" = Darwin ]; then # Homebrew's libraries are built for this version and no older.
  MACOSX_DEPLOYMENT_TARGET=$(sw_vers -productVersion | cut -d. -f1).0
  export MACOSX_DEPLOYMENT_TARGET
fi
python -m pip wheel --no-deps --no-build-isolation --wheel-dir $bare .

mkdir -p "$1"
rm -f "$1"/onnxlab-*.whl
if [ "$(uname)" = Darwin ]; then
  delocate-wheel --wheel-dir "$1" $bare/*.whl
else
  auditwheel repair --wheel-dir "$1" $bare/*.whl
fi
ls "$1"/onnxlab-*.whl
