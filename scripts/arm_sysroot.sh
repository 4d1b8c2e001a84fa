#!/bin/sh
# Unpacks the arm64 builds of the libraries that onnxlab and its C tests use into a folder. apt gets
# a state of its own there, so the system gains no second architecture and root is not needed.
#
#   arm_sysroot.sh FOLDER
set -eu

packages="libzip-dev libedit-dev libjansson-dev libpcre2-dev libpng-dev libjpeg-dev libexif-dev
  libsndfile1-dev libsamplerate0-dev libcsv-dev libmicrohttpd-dev libcmocka-dev"

mkdir -p "$1"
cd "$1"
if [ "$(cat packages 2>/dev/null)" = "$packages" ]; then exit 0; fi

echo "Fetching the arm64 libraries into $1"
mkdir -p apt/lists/partial apt/archives/partial
: >apt/status
arm_apt() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$PWD/apt" \
    -o Dir::State::status="$PWD/apt/status" -o Dir::Cache="$PWD/apt" -o Debug::NoLocking=1 \
    -o APT::Sandbox::User="$(id -un)" "$@"
}
arm_apt update
# shellcheck disable=SC2086 # $packages is a list.
arm_apt install --download-only --no-install-recommends $packages
for package in apt/archives/*.deb; do dpkg-deb --extract "$package" .; done
rm -r apt

# Links must lead into the folder, and newer systems keep all libraries under usr.
find . -type l -lname '/*' | while read -r link; do
  ln -sfnr ".$(readlink "$link")" "$link"
done
[ -e lib ] || ln -s usr/lib lib
echo "$packages" >packages
