# Copy to .github/workflows/benchmarks.yaml, in a repository that has a benchgrid config at
# benchmarks/config.yaml with `rounds: 5`. Set the repository variable BENCHGRID to what pip should
# install (a git URL or a wheel). Make a branch gh-pages, and have GitHub Pages serve it.
name: benchmarks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  BENCHGRID: ${{ vars.BENCHGRID }}
  SNAKEMAKE_CONDA_PREFIX: ${{ github.workspace }}/.environments

defaults:
  run:
    # A login shell activates conda. pipefail keeps compare's exit code through the pipe.
    shell: bash -el -o pipefail {0}

jobs:
  # Hosted runners differ from job to job, so both sides are measured in this one.
  compare:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: before
      - uses: actions/checkout@v4
        with:
          path: after
      - uses: conda-incubator/setup-miniconda@v3
        with:
          miniforge-version: latest
          python-version: "3.13"
      - run: pip install "$BENCHGRID"
      - name: Measure both sides
        run: |
          for side in before after; do
            (cd "$side/benchmarks" && benchgrid run --cores all --use-conda)
          done
      - name: Compare
        run: >
          benchgrid compare before/benchmarks after/benchmarks --fail-if-slower 25 --format markdown
          | tee -a "$GITHUB_STEP_SUMMARY"

  publish:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: publish-benchmarks
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      # The branch holds the earlier runs, and publishing adds to them.
      - uses: actions/checkout@v4
        with:
          ref: gh-pages
          path: site
      - uses: conda-incubator/setup-miniconda@v3
        with:
          miniforge-version: latest
          python-version: "3.13"
      - run: pip install "$BENCHGRID"
      - run: benchgrid run --cores all --use-conda
        working-directory: benchmarks
      - run: benchgrid publish benchmarks --output site --title "${GITHUB_SHA::7}"
      - name: Push the site
        working-directory: site
        run: |
          git add --all
          git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit --message "Publish the benchmarks of ${GITHUB_SHA::7}"
          git push
