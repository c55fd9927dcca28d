name: CI
on:
  push:
    branches: [main]
  pull_request:

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
      - name: Install
        run: pip install -r requirements.txt
      - name: Lint
        run: ruff check .

  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
      - name: Install
        run: pip install -r requirements.txt
      - name: Run pytest
        run: pytest --splits 4 --group ${{ matrix.shard }} --junitxml junit.xml
      - name: Upload test results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: junit-${{ matrix.shard }}
          path: junit.xml

  e2e:
    runs-on: [self-hosted, browser]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Run the browser tests
        run: make e2e
