name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04  # .ci/run names its packages, and relies on its Chromium and Firefox
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: .ci/run

  quick-tests:
    name: quick tests (${{ matrix.os }}, ${{ matrix.python }}${{ matrix.floors && ', floors' || '' }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.12" }
          - { os: ubuntu-latest, python: "3.13" }
          - { os: ubuntu-latest, python: "3.11", floors: true }
          - { os: macos-latest, python: "3.13" }
          - { os: windows-latest, python: "3.13" }
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
      - run: uv venv
      - name: Install the pinned versions, or the oldest that pyproject.toml allows
        run: >-
          uv pip install --torch-backend cpu --editable ".[dev]"
          ${{ matrix.floors && '--resolution lowest-direct' || '--constraints constraints.txt' }}
      - run: uv run --no-sync pytest
