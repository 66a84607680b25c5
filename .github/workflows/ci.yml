name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  CARGO_INCREMENTAL: 0

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --component clippy,rustfmt && rustup default stable
      - run: cargo fmt --all --check
      - run: cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
      - run: pipx run ruff format --check && pipx run ruff check

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - name: Install PoCL, so that the GPU kernels run too
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq pocl-opencl-icd ocl-icd-libopencl1
          echo ISOKERN_REQUIRE_OPENCL=1 >>"$GITHUB_ENV"
      # The binding is tested as a wheel.
      - run: cargo test --locked --workspace --exclude isokern-python

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
      - name: Test the wheel
        run: |
          python -m pip install --upgrade pip
          python -m pip install --group test dist/*.whl
          pytest
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ runner.os }}-${{ runner.arch }}
          path: dist

  c-library:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: capi/install prefix
      - name: Build and run the examples against the installed copy
        run: |
          export PATH=$PWD/prefix/bin:$PATH
          cmake -S capi/examples -B examples-build -DCMAKE_PREFIX_PATH="$PWD/prefix"
          cmake --build examples-build --config Release
          ctest --test-dir examples-build --build-config Release --output-on-failure
      # An artifact keeps no symbolic links.
      - run: tar -czf isokern-c.tar.gz -C prefix .
      - uses: actions/upload-artifact@v4
        with:
          name: c-library-${{ runner.os }}-${{ runner.arch }}
          path: isokern-c.tar.gz

  webassembly:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal --target wasm32-unknown-unknown && rustup default stable
      - run: scripts/check-wasm
