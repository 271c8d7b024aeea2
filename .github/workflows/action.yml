name: action self-test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  self-test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Write a sound and an unsound config
        run: |
          echo '{"mcpServers":{"docs":{"url":"https://docs.test/mcp"}}}' >sound.json
          echo '{"mcpServers":{"docs":{"url":"http://docs.test/mcp"}}}' >unsound.json
      - name: A sound config passes
        uses: ./
        with:
          targets: sound.json
          upload: "false"
      - name: An unsound config fails
        id: unsound
        continue-on-error: true
        uses: ./
        with:
          targets: unsound.json
          upload: "false"
      - name: It failed for its finding
        env:
          OUTCOME: ${{ steps.unsound.outcome }}
        run: |
          test "$OUTCOME" = failure
          grep -q plaintext-endpoint mcpcensus.sarif
