#!/bin/sh
# Finds what is missing, and installs it or says how to. The Makefile calls it.
#
#   setup.sh check|advise|install GROUP...
#   setup.sh    installs what building takes, on a system that has no make yet
#
# build: the program.  page: the workbench's page.  python: .venv.  test: all other test tools.
# site, emscripten: the WebAssembly build, and its compiler.
# apple: the tools that build and read an XCFramework.
# wheel: Python, without .venv.
# deb: making the Debian package.  shells: those whose completions are tested, and man.
# threads: what ThreadSanitizer's tests take.
# coverage: the tools that read clang's counts.
# arm: the cross compiler and emulator.
# firmware: the same for Cortex-M.
# bundles: the linker and archiver for WebAssembly bundles.
set -eu
cd "$(dirname "$0")/.."

[ $# -gt 0 ] || set -- install build page
action=$1
shift
groups=" $* "
wants() { case $groups in *" $1 "*) ;; *) return 1 ;; esac; }
fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

if command -v apt-get >/dev/null; then
  manager=apt
elif command -v brew >/dev/null; then
  manager=brew
else
  manager=none
fi

# need WHAT APT_PACKAGES BREW_PACKAGES PROBE...
need() {
  what=$1 from_apt=$2 from_brew=$3
  shift 3
  if "$@" >/dev/null 2>&1; then return; fi
  missing="$missing${missing:+, }$what"
  if [ "$manager" = brew ]; then found=$from_brew; else found=$from_apt; fi
  packages="$packages${found:+ }$found"
}

compiles() {
  scratch=$(mktemp -d)
  result=0
  printf '#include <stdio.h>\nint main(void) { return 0; }\n' |
    "$@" -x c - -o "$scratch/probe" || result=1
  rm -r "$scratch"
  return $result
}

# shellcheck disable=SC2086 # CC may hold several words.
has_libcsv() { compiles ${CC:-cc} -include csv.h || brew list libcsv; }

has_node() {
  command -v npm && node -e 'process.exit(parseInt(process.versions.node) < 18 ? 1 : 0)'
}

has_python() { python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))'; }

has_python_headers() {
  [ -f "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ]
}

has_chromium() {
  command -v chromium || command -v chromium-browser || command -v google-chrome ||
    [ -d "/Applications/Google Chrome.app" ] || [ -d /Applications/Chromium.app ]
}

apt_offers() { [ "$manager" = apt ] && apt-cache show "$1" 2>/dev/null | grep -q '^Filename:'; }

survey() {
  missing='' packages=''
  if wants build; then
    # shellcheck disable=SC2086 # CC may hold several words.
    need "a C compiler" "gcc libc6-dev" "" compiles ${CC:-cc}
    if [ "$action" = install ]; then need make make "" command -v make; fi
    need CMake cmake cmake command -v cmake
    need Ninja ninja-build ninja command -v ninja
    need pkg-config pkg-config pkgconf command -v pkg-config
    need libzip libzip-dev libzip pkg-config --exists libzip
    need libedit libedit-dev libedit pkg-config --exists libedit
    need Jansson libjansson-dev jansson pkg-config --exists jansson
    need PCRE2 libpcre2-dev pcre2 pkg-config --exists libpcre2-8
    need libpng libpng-dev libpng pkg-config --exists libpng
    need libjpeg-turbo libjpeg-dev jpeg-turbo pkg-config --exists libjpeg
    need libexif libexif-dev libexif pkg-config --exists libexif
    need libsndfile libsndfile1-dev libsndfile pkg-config --exists sndfile
    need libsamplerate libsamplerate0-dev libsamplerate pkg-config --exists samplerate
    need libcsv libcsv-dev libcsv has_libcsv
    need libmicrohttpd libmicrohttpd-dev libmicrohttpd pkg-config --exists libmicrohttpd
  fi
  if wants site; then
    need CMake cmake cmake command -v cmake
    need Ninja ninja-build ninja command -v ninja
    if [ "$manager" = apt ]; then need dpkg-source "dpkg-dev xz-utils" "" command -v dpkg-source; fi
  fi
  if wants emscripten; then need Emscripten emscripten emscripten command -v emcc; fi
  if wants page; then
    need "Node.js 18 or later with npm" "nodejs npm ca-certificates" node has_node
  fi
  if wants python || wants wheel; then
    need "Python 3.11 or later with venv" "python3 python3-venv ca-certificates" python has_python
    need "Python's headers" python3-dev "" has_python_headers
  fi
  if wants deb; then
    [ "$manager" = apt ] || fail "Making a .deb takes Debian or Ubuntu. Elsewhere, run 'make install'."
    need dpkg-shlibdeps dpkg-dev "" command -v dpkg-shlibdeps
    need file file "" command -v file
  fi
  if wants shells; then
    need zsh zsh zsh command -v zsh
    need fish fish fish command -v fish
    need groff groff-base groff command -v groff
  fi
  if wants firmware; then
    need "a C compiler for Cortex-M" "gcc-arm-none-eabi libnewlib-arm-none-eabi" gcc-arm-embedded \
      compiles arm-none-eabi-gcc --specs=rdimon.specs
    need qemu qemu-system-arm qemu command -v qemu-system-arm
  fi
  if wants bundles; then
    need wasm-ld lld lld command -v wasm-ld
    need llvm-ar llvm llvm command -v llvm-ar
  fi
  if wants coverage; then
    need llvm-cov llvm "" test -x "$(clang -print-prog-name=llvm-cov 2>/dev/null)"
  fi
  if wants apple; then
    [ "$manager" = apt ] || fail "These tests read Mach-O with LLVM's tools, as Debian has them."
    for tool in llvm-libtool-darwin llvm-jitlink ld64.lld; do
      need $tool "clang llvm lld" "" test -x "$(clang -print-prog-name=$tool 2>/dev/null)"
    done
  fi
  if wants arm; then
    [ "$manager" = apt ] || fail "Cross-compiling takes Debian. On an Arm machine, run 'make test'."
    need "a C compiler for Arm" "gcc-aarch64-linux-gnu libc6-dev-arm64-cross" "" \
      compiles aarch64-linux-gnu-gcc
    need qemu qemu-user "" command -v qemu-aarch64
  fi
  if wants test || wants threads; then
    need cmocka libcmocka-dev cmocka pkg-config --exists cmocka
    need "clang with its sanitizers" "clang libclang-rt-dev" "" \
      compiles clang -fsanitize=address,undefined
  fi
  if wants test; then
    if apt_offers libonnxifi; then # Only until Debian 12.
      need "ONNX's ONNXIFI" "libonnx-dev libonnxifi" "" \
        test -f /usr/include/onnx/onnxifi_loader.h -a -f /usr/lib/libonnxifi.so
    fi
    if [ "$manager" = apt ]; then need strace strace "" command -v strace; fi
    if apt_offers chromium; then browser=chromium; else browser=chromium-browser; fi
    need Chromium $browser google-chrome has_chromium
    for tool in clang-format-14 clang-tidy-14; do
      if apt_offers $tool; then need $tool $tool "" command -v $tool; fi
    done
  fi
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    fail "This takes root, and there is no sudo. As root, run:" "  apt-get update" \
      "  apt-get install$packages"
  fi
}

# shellcheck disable=SC2086 # $packages is a list.
install_packages() {
  echo "Missing: $missing"
  case $manager in
    apt)
      as_root apt-get update -qq || echo "Going on with the package lists as they are."
      survey # The lists decide some of the names.
      echo "Installing with apt-get:$packages"
      as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $packages
      ;;
    brew)
      compiles cc >/dev/null 2>&1 || fail "Run 'xcode-select --install' first, for the compiler."
      echo "Installing with Homebrew:$packages"
      brew install $packages
      ;;
    *) fail "There is no apt-get or Homebrew (https://brew.sh) here. Install those by hand." ;;
  esac
  hash -r
  survey
  [ -z "$missing" ] || fail "Still missing: $missing. This system's packages may be too old."
}

install_python_packages() {
  if cmp -s scripts/requirements.txt .venv/requirements.txt && .venv/bin/python -c '' 2>/dev/null
  then return; fi
  echo "Installing the Python packages of scripts/requirements.txt into .venv"
  if [ -L .venv ]; then rm .venv; fi # Clearing would empty what the link leads to.
  python3 -m venv --clear .venv
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
  cp scripts/requirements.txt .venv/
}

# Each version of LLVM formats and warns differently, so all machines use 14.
install_llvm_tools() {
  for tool in clang-format clang-tidy; do
    if command -v $tool-14 >/dev/null || [ -x .venv/bin/$tool ]; then continue; fi
    echo "Installing $tool 14 into .venv, since this system has no package of it"
    .venv/bin/python -m pip install --quiet --disable-pip-version-check $tool==14.0.6
  done
}

survey
if [ "$action" = advise ]; then # For pip, whose user has no source folder.
  case $manager in
    apt) how="  sudo apt-get install$packages" ;;
    brew) how="  xcode-select --install; brew install$packages" ;;
    *) how="  (the development packages; Debian calls them$packages)" ;;
  esac
  [ -z "$missing" ] || fail "Building onnxlab takes what this machine lacks:" "  $missing" \
    "Install that, and run pip again:" "$how"
  exit 0
fi
if [ "$action" = check ]; then
  [ -z "$missing" ] || fail "Cannot build without: $missing" \
    "Run 'make setup' to install what is missing, or 'make run' to also build and start onnxlab."
  exit 0
fi
if [ -n "$missing" ]; then install_packages; fi
if wants python; then install_python_packages; fi
if wants test; then install_llvm_tools; fi
