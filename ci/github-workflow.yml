# For an Impala checkout: copy this to .github/workflows/impala.yml.
#
# Impala needs more disk and memory than GitHub's standard runners have, so this uses runners of
# your own, that have buildall on PATH and have passed `buildall doctor`.
name: Impala

on: [push, pull_request]

permissions:
  contents: read

env:
  FLAGS: -ninja -format -testdata -skiptests

jobs:
  test:
    runs-on: [self-hosted, linux]
    timeout-minutes: 720
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4

      - name: Name the downloads
        id: downloads
        run: |
          key=$(buildall deps key)
          echo "key=$key" >> "$GITHUB_OUTPUT"

      - name: Choose a cache directory
        run: echo "BUILDALL_CACHE_DIR=$RUNNER_TEMP/buildall-cache" >> "$GITHUB_ENV"

      - uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/buildall-cache
          key: buildall-${{ steps.downloads.outputs.key }}
          restore-keys: buildall-

      # Status 3 is the network's fault, so it is worth another try. Any other is not.
      - name: Download
        run: |
          # shellcheck disable=SC2086
          buildall $FLAGS --until deps || { [ $? -eq 3 ] && buildall --resume; }

      - name: Build
        run: |
          # shellcheck disable=SC2086
          buildall $FLAGS --only configure,build --timeout build=3h

      - name: Start the minicluster and load data
        run: |
          # shellcheck disable=SC2086
          buildall $FLAGS --from cluster --timeout data=4h

      - name: Test
        env:
          SHARD: ${{ matrix.shard }}
        run: buildall test --shard "$SHARD"/4

      - name: Stop the minicluster
        if: always()
        run: buildall cluster stop

      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs-${{ matrix.shard }}
          include-hidden-files: true
          path: |
            logs/
            .buildall/runs/
