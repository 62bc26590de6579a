name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python-version: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python-version }}
      # GitHub sets CI=true, under which a missing program fails its tests. The runner image has Chrome.
      - name: Install LaTeX and R
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends \
            fonts-dejavu-core texlive-latex-base texlive-latex-recommended r-base-core r-cran-lme4
      - run: make install-dev
      - run: make lint
      # The public test data is not in the repository, so its tests are skipped and listed.
      - run: make test-all
