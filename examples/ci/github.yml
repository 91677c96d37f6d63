# Copy to .github/workflows/cuwarden.yml, and set the repository variable CUWARDEN_URL to
# cuwarden's git URL. This runs without a GPU; on a runner that has one, drop --no-gpu.
name: cuwarden
on: [push, pull_request]

jobs:
  memory:
    runs-on: ubuntu-latest
    container: nvidia/cuda:13.0.1-devel-ubuntu24.04
    permissions:
      contents: read
      security-events: write
    steps:
      - run: apt-get update && apt-get install -y git
      - uses: actions/checkout@v4
      - name: Install cuwarden
        env:
          CUWARDEN_URL: ${{ vars.CUWARDEN_URL }}
        run: |
          git clone --depth 1 "$CUWARDEN_URL" /tmp/cuwarden
          /tmp/cuwarden/scripts/install-packages build
          /tmp/cuwarden/scripts/build -DCUWARDEN_BUILD_TESTS=OFF
          cmake --install /tmp/cuwarden/build
      - name: Build
        run: nvcc -g -cudart shared app.cu -o app
      - name: Check
        run: >
          cuwarden run --no-gpu --github --sarif cuwarden.sarif
          --markdown "$GITHUB_STEP_SUMMARY" -- ./app
      - if: ${{ !cancelled() && hashFiles('cuwarden.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: cuwarden.sarif
