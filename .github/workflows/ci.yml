name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  MKHARNESS_CACHE: ${{ github.workspace }}/.mkharness_cache

jobs:
  e2e:
    name: Kubernetes ${{ matrix.kubernetes }}, shard ${{ matrix.shard }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.32", "1.33", "1.34"]
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache@v4
        with:
          path: ${{ env.MKHARNESS_CACHE }}/binaries
          key: binaries-${{ runner.arch }}-${{ matrix.kubernetes }}-${{ hashFiles('clusters/binaries.toml') }}
      - run: >-
          make e2e SHARD=${{ matrix.shard }}/2
          ARGS="--fleet-kubernetes=${{ matrix.kubernetes }} --junitxml=fleet-artifacts/junit.xml"
      - name: Upload the report and the bundles
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: e2e-${{ matrix.kubernetes }}-${{ matrix.shard }}
          path: fleet-artifacts

  harness:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, containers]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache@v4
        if: ${{ matrix.target != 'lint' }}
        with:
          path: ${{ env.MKHARNESS_CACHE }}/binaries
          key: binaries-${{ runner.arch }}-${{ matrix.target }}-${{ hashFiles('clusters/binaries.toml', 'tests/processes.py') }}
      - run: make ${{ matrix.target }} ARGS=--junitxml=fleet-artifacts/junit.xml
      - name: Upload the report and the bundles
        if: ${{ !cancelled() && matrix.target != 'lint' }}
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: fleet-artifacts
