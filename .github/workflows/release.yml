name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build the wheel
        run: |
          rustup update stable
          rustup target add wasm32-wasip2
          pip install "maturin>=1.9,<2"
          maturin build --release --out dist
      - name: Read the sample page with the installed wheel
        run: |
          pip install dist/*.whl
          "$(python -c 'import sysconfig; print(sysconfig.get_path("scripts"))')/host" run examples/tides.html | grep "tide table"
      - name: Pack the bare binary
        run: |
          binary=host
          if [ "$RUNNER_OS" = Windows ]; then binary=host.exe; fi
          cp "target/release/$binary" .
          tar czf "dist/scrapehost-$GITHUB_REF_NAME-$RUNNER_OS-$RUNNER_ARCH.tar.gz" "$binary" LICENSE-* README.md
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
