name: CI

on:
  push:
    branches: [main]
  pull_request:
  # An advisory can appear without any change of ours.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      # Debian 12, on which the lab is tested. It mounts and boots its hosts, which takes privileges.
      image: rust:1.95-bookworm
      options: --privileged --volume /var/tmp --volume /dev:/dev
    steps:
      - uses: actions/checkout@v5
        with:
          # The upgrade tests build earlier releases.
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          command: check advisories
