#!/bin/sh
# Unpacks the sources of the libraries that the WebAssembly build compiles, from this system's
# package manager. apt gets a state of its own there, so root is not needed.
#
#   wasm_sources.sh FOLDER
set -eu

libraries="jansson libcsv zlib libzip libpng jpeg-turbo libexif"

mkdir -p "$1"
cd "$1"
if [ "$(cat libraries 2>/dev/null)" = "$libraries" ]; then exit 0; fi

source_apt() {
  apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/dev/null \
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o Debug::NoLocking=1 \
    -o APT::Sandbox::User="$(id -un)" "$@"
}

# The system's own archives, asked for sources in place of binaries.
from_apt() {
  mkdir -p "$work/lists/partial"
  system=$(sed -n 's/^ID="\{0,1\}\([a-z]*\).*/\1/p' /etc/os-release)
  # shellcheck disable=SC2016 # apt fills these in.
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' | grep -iE "debian|ubuntu|$system" | sort -u >"$work/sources.list"
  source_apt update || echo "Going on with the archives that did answer."
  for library in $libraries; do
    case $library in
      libpng) package=libpng1.6 ;;
      jpeg-turbo) package=libjpeg-turbo ;;
      *) package=$library ;;
    esac
    (cd "$work" && source_apt source --download-only --only-source "$package")
    dpkg-source -q --no-check --no-copy --extract "$work/${package}"_*.dsc "$library"
  done
}

from_brew() {
  for library in $libraries; do
    brew unpack --patch --destdir="$work" "$library"
    mv "$work/$library"-* "$library"
  done
}

echo "Fetching the sources of $libraries into $1"
work=$PWD/work
# shellcheck disable=SC2086 # $libraries is a list.
rm -rf "$work" $libraries
mkdir "$work"
if command -v apt-get >/dev/null; then
  from_apt
elif command -v brew >/dev/null; then
  from_brew
else
  echo "There is no apt-get or Homebrew here. Unpack each of those there, in a folder of its" \
    "name, and write their names, as above, in the file $1/libraries." >&2
  exit 1
fi
rm -r "$work"
echo "$libraries" >libraries
