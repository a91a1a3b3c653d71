# Builds and tests the packages for a tag, and attaches them to a draft release. Nothing goes to a registry.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  packages:
    strategy:
      matrix:
        # The oldest system that the packages are for, since a binary needs the glibc that it was linked with.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare
      - name: Hold the tag to the version
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')
          [[ $GITHUB_REF_NAME == "v$version" ]] || { echo "Cargo.toml has version $version." && exit 1; }
      - run: packaging/build.py
      - run: packaging/test_packages.py target/packages
      - name: Add the source of libseccomp, as its licence asks
        run: |
          sudo sed -i 's/^deb \(.*\)/&\ndeb-src \1/' /etc/apt/sources.list
          sudo apt-get update -qq
          cd target/packages
          apt-get source --download-only "libseccomp=$(dpkg-query -Wf '${source:Version}' libseccomp-dev)"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/packages
          if-no-files-found: error
  draft:
    needs: packages
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Check each architecture's files, and sum them all
        run: |
          mkdir release
          for folder in built/*; do
            (cd "$folder" && sha256sum --check SHA256SUMS && rm SHA256SUMS)
            cp "$folder"/* release
          done
          (cd release && sha256sum -- *) >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes release/* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
