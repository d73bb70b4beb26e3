#!/usr/bin/env bash
# Names the flags that this checkout honours, and hands over to buildall.
set -euo pipefail

flags=("$@")
while (($#)); do
  case "$1" in
    -noclean) ;;
    -format) ;;
    -format_cluster) ;;
    -format_metastore) ;;
    -format_ranger_policy_db) ;;
    -upgrade_metastore_db) ;;
    -release) ;;
    -release_and_debug) ;;
    -codecoverage) ;;
    -asan) ;;
    -tidy) ;;
    -tsan) ;;
    -full_tsan) ;;
    -ubsan) ;;
    -full_ubsan) ;;
    -debug_noopt) ;;
    -build_shared_libs|-so) ;;
    -ninja) ;;
    -make) ;;
    -cmake_only) ;;
    -fe_only) ;;
    -package) ;; # with -notests, cmake also gets -DBUILD_WITH_NO_TESTS=ON
    -udf_devel_package) ;;
    -skiptests) ;;
    -notests) ;;
    -testpairwise) ;;
    -testexhaustive) ;;
    -testdata) ;;
    -snapshot_file) shift ;;
    -metastore_snapshot_file) shift ;;
    -start_minicluster) ;;
    -start_impala_cluster) ;;
    -v|-debug) ;;
    -help|--help) ;;
    *)
      echo "$1 is not a flag of this sample; try -help" >&2
      exit 2
      ;;
  esac
  shift || break
done
exec buildall -C "$(dirname "$0")" "${flags[@]}"
