# The monthly census. It needs a runner of your own with the label "census": an edition's
# private/ folder names third parties and holds the pseudonym key, and the next edition builds
# on it, so it stays on that machine's disk. Only `mcpcensus publish` releases an edition.
name: monthly census
on:
  schedule:
    - cron: "17 3 2 * *"
  workflow_dispatch:
    inputs:
      seed:
        description: The value of a public random beacon, named in advance. Empty draws one at random
        default: ""
permissions:
  contents: read
concurrency: census
jobs:
  census:
    if: vars.CENSUS_DIR != ''
    runs-on: [self-hosted, linux, census]
    timeout-minutes: 1440
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make gvisor
      - name: Run or resume this month's edition
        env:
          CENSUS_DIR: ${{ vars.CENSUS_DIR }}
          MCPCENSUS_SEED: ${{ inputs.seed }}
        run: |
          edition=$(date -u +%Y-%m)
          previous=()
          for manifest in "$CENSUS_DIR"/*/public/manifest.json; do
            folder=${manifest%/public/manifest.json}
            if [ -f "$manifest" ] && [[ "${folder##*/}" < "$edition" ]]; then
              previous=(--previous "$folder")
            fi
          done
          # The log of a workflow may be public, and progress lines can name packages.
          mkdir -p "$CENSUS_DIR"
          bin/mcpcensus run --edition "$edition" --out "$CENSUS_DIR/$edition" "${previous[@]}" >>"$CENSUS_DIR/$edition.log" 2>&1
          bin/mcpcensus verify "$CENSUS_DIR/$edition/public"
