#!/usr/bin/env bash
# usage: compiler.sh COMPILER ARG...
# Records the call, and runs COMPILER on an empty file in place of any source of the backend.
sandbox=$(dirname "$RECORDED_CALLS")
echo "$*" >>"$sandbox/compiles"
args=()
for arg; do
  [[ $arg == -* || ! $arg =~ \.cc?$ || $(realpath -m "$arg") != */be/src/* ]] || arg=$sandbox/empty.c
  args+=("$arg")
done
exec "${args[@]}"
