#!/bin/sh
# check_exports.sh NM HEADERS LIBRARY...
# Each library defines the functions that the headers mark OXL_API, and no other global symbol.
set -eu
nm=$1
declared=$(cat "$2"/*.h | tr '\n' ' ' | grep -oE 'OXL_API [a-z0-9_ *]+\(' |
  grep -oE 'oxl_[a-z0-9_]+\($' | tr -d '(' | sort)
[ -n "$declared" ]
shift 2
for library in "$@"; do
  case $library in *.so*) table=-D ;; *) table=-g ;; esac
  defined=$("$nm" $table "$library" | awk 'NF == 3 { sub(/^_oxl/, "oxl", $3); print $3 }' | sort)
  if [ "$defined" != "$declared" ]; then
    echo "These are in only one of $library and the headers:"
    printf '%s\n' "$defined" "$declared" | sort | uniq -u
    exit 1
  fi
done
