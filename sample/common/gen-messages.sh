#!/usr/bin/env bash
# usage: gen-messages.sh LIST JAVA_FILE     Each line of LIST, a name and a text, becomes a constant.
set -euo pipefail
mkdir -p "$(dirname "$2")"
{
  echo 'package sample;'
  echo 'public final class Messages {'
  sed -E 's/^(\w+) (.*)/  public static final String \1 = "\2";/' "$1"
  echo '}'
} >"$2"
