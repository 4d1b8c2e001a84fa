#!/bin/sh
# Makes a Swift package around an XCFramework for iOS, its simulator and Mac Catalyst.
#
#   xcframework.sh CONFIG FOLDER    the reduced runtime for a file of `onnxlab ops`; needs Xcode
#   xcframework.sh --bundle NAME WORK
#
# The second is how `onnxlab compile --xcframework` calls its own copy. WORK holds headers/, and the
# bundles arm64/ and x86_64/, and gets package/. That needs no SDK, so any clang will do.
set -eu

oldest=14
slices="ios-arm64 ios-arm64_x86_64-simulator ios-arm64_x86_64-maccatalyst"

fail() {
  printf '%s\n' "$@" >&2
  exit 2
}

# Sets the architectures, variant, SDK and the end of the triple.
describe() {
  case $1 in
    *-simulator) architectures="arm64 x86_64" variant=simulator sdk=iphonesimulator end=-simulator ;;
    *-maccatalyst) architectures="arm64 x86_64" variant=maccatalyst sdk=macosx end=-macabi ;;
    *) architectures=arm64 variant='' sdk=iphoneos end='' ;;
  esac
}

find_tools() {
  clang=${CLANG:-clang}
  command -v "$clang" >/dev/null ||
    fail "There is no '$clang'. Install Xcode, or clang and llvm; or name a clang in CLANG."
  if [ "$(uname)" = Darwin ]; then
    ar=ar libtool=/usr/bin/libtool
  else
    ar=$("$clang" -print-prog-name=llvm-ar)
    libtool=$("$clang" -print-prog-name=llvm-libtool-darwin)
  fi
  for tool in "$ar" "$libtool"; do
    command -v "$tool" >/dev/null || fail "There is no '$tool'. Install the package llvm."
  done
}

# Each of these two leaves archives in the folder $made, for $architecture and $triple.
build_bundle() {
  MAKEFLAGS='' MAKELEVEL=0 make -s -C "$work/$architecture" BUILD="$triple" CC="'$clang'" AR="'$ar'" \
    CPPFLAGS='' CFLAGS="-target $triple -ffreestanding -nostdlibinc -fno-stack-protector" \
    "$triple/lib$name.a"
  made=$work/$architecture/$triple
}

# Rosetta may lack AVX2, so x86_64 gets the portable kernels.
build_runtime() {
  made=$root/build/apple/$triple
  sysroot=$(xcrun --sdk "$sdk" --show-sdk-path)
  cmake -S "$root" -B "$made" -G Ninja --no-warn-unused-cli -DOXL_OPS_CONFIG="$config" \
    -DOXL_INSTRUCTION_SETS=portable -DCMAKE_SYSTEM_NAME=Darwin \
    -DCMAKE_SYSTEM_PROCESSOR="$architecture" -DCMAKE_OSX_ARCHITECTURES="$architecture" \
    -DCMAKE_OSX_SYSROOT="$sysroot" -DCMAKE_OSX_DEPLOYMENT_TARGET='' -DCMAKE_C_COMPILER="$clang" \
    -DCMAKE_C_FLAGS="-target $triple" -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY >/dev/null
  cmake --build "$made" --target oxl oxl_kernels
}

print_slice_entry() {
  cat <<END
		<dict>
			<key>BinaryPath</key><string>lib$name.a</string>
			<key>HeadersPath</key><string>Headers</string>
			<key>LibraryIdentifier</key><string>$slice</string>
			<key>LibraryPath</key><string>lib$name.a</string>
			<key>SupportedArchitectures</key>
			<array>$(for each in $architectures; do printf '<string>%s</string>' "$each"; done)</array>
			<key>SupportedPlatform</key><string>ios</string>${variant:+
			<key>SupportedPlatformVariant</key><string>$variant</string>}
		</dict>
END
}

print_plist() {
  cat <<END
<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>AvailableLibraries</key>
	<array>
$(for slice in $slices; do describe "$slice" && print_slice_entry; done)
	</array>
	<key>CFBundlePackageType</key><string>XFWK</string>
	<key>XCFrameworkFormatVersion</key><string>1.0</string>
</dict>
</plist>
END
}

print_manifest() {
  cat <<END
// swift-tools-version:5.5
import PackageDescription

let package = Package(
    name: "$name",
    platforms: [.iOS(.v$oldest), .macCatalyst(.v$oldest)],
    products: [.library(name: "$name", targets: ["$name"])],
    targets: [.binaryTarget(name: "$name", path: "$name.xcframework")]
)
END
}

# Xcode copies the headers of all packages into one folder, so each module map needs a subfolder.
make_slice() {
  describe "$slice"
  set --
  for architecture in $architectures; do
    triple=$architecture-apple-ios$oldest.0$end
    "$builder"
    set -- "$@" "$made"/lib*.a
  done
  mkdir -p "$framework/$slice/Headers"
  "$libtool" -static -no_warning_for_no_symbols -o "$framework/$slice/lib$name.a" "$@"
  cp -R "$headers" "$framework/$slice/Headers/$name"
  printf 'module "%s" {\n  umbrella "."\n  export *\n}\n' "$name" \
    >"$framework/$slice/Headers/$name/module.modulemap"
}

make_package() {
  find_tools
  framework=$work/package/$name.xcframework
  for slice in $slices; do make_slice; done
  print_plist >"$framework/Info.plist"
  print_manifest >"$work/package/Package.swift"
}

if [ $# = 3 ] && [ "$1" = --bundle ]; then
  name=$2 work=$3 headers=$3/headers builder=build_bundle
  # Ctrl-C ends onnxlab too, before it can remove its scratch folder.
  if [ "$0" = "$work/xcframework.sh" ]; then trap 'rm -rf "$work"; exit 130' INT; fi
  make_package
elif [ $# = 2 ] && [ -f "$1" ]; then
  command -v xcrun >/dev/null || fail "The runtime needs Apple's SDKs, so run this on a Mac with Xcode."
  [ ! -e "$2" ] || fail "'$2' is there already. Remove it, or choose another name."
  root=$(cd "$(dirname "$0")/.." && pwd)
  config=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
  name=onnxlab headers=$root/include/onnxlab builder=build_runtime
  mkdir -p "$(dirname "$2")"
  work=$(mktemp -d "$(dirname "$2")/.onnxlab-XXXXXX")
  trap 'rm -rf "$work"' EXIT
  trap 'exit 130' INT TERM
  make_package
  mv "$work/package" "$2"
  echo "Made $2/$name.xcframework, and its Package.swift"
else
  fail "Usage: sh scripts/xcframework.sh CONFIG FOLDER" \
    "CONFIG is a file from: onnxlab ops MODEL -o CONFIG"
fi
