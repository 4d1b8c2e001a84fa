#!/bin/sh
# Runs a command with Emscripten on the path, and installs that first if there is none.
# One before version 4 makes a slower module, so it is used only where there is no micromamba.
# EMSCRIPTEN_BIN names a folder with an emcc to use instead.
#
#   emscripten.sh COMMAND...
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
own=$root/.emscripten
version=4.0.9

# conda-forge's folder also has a clang, a linker and a Python, which must not hide the system's.
if [ -n "${EMSCRIPTEN_BIN:-}" ]; then
  PATH=$EMSCRIPTEN_BIN:$PATH
elif [ -e "$own/installed" ]; then
  PATH=$own/tools:$PATH
elif emcc --version 2>/dev/null | grep -qE '\) ([4-9]|[1-9][0-9])\.'; then
  :
elif command -v micromamba >/dev/null &&
  echo "Installing Emscripten $version from conda-forge into .emscripten" &&
  micromamba create --yes --quiet --prefix "$own" --override-channels --channel conda-forge \
    emscripten=$version; then
  mkdir "$own/tools"
  for tool in emcc emcmake; do
    printf '#!/bin/sh\nPATH="$PATH:%s" exec "%s" "$@"\n' "$own/bin" "$own/bin/$tool" >"$own/tools/$tool"
    chmod +x "$own/tools/$tool"
  done
  touch "$own/installed"
  PATH=$own/tools:$PATH
else
  sh "$root/scripts/setup.sh" install emscripten
fi
exec "$@"
