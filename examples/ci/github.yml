# Copy to .github/workflows/music.yml. The Action is the root of this project, here a submodule.
name: music
on:
  push:
    branches: [main]
  pull_request:
  merge_group:
  workflow_dispatch: # makes a new baseline, if GitHub has evicted the last one
permissions:
  contents: read
  pull-requests: write
jobs:
  music:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install './music-eval[audio,endpoint]' # and whatever your model needs
      # [generate] in music-eval.toml names the model. A take that fails becomes a failed case.
      - run: music-eval generate prompts.csv --output outputs --run-id "$GITHUB_SHA" --continue-on-error
      - uses: ./music-eval
        with:
          manifest: outputs/manifest.jsonl
          evaluate-arguments: --gate 'integrity.longest_interruption_seconds<=0.05'
          compare-arguments: >-
            --fail-on-new-failures --gate-by genre
            --gate 'delta(production_quality.loudness.integrated_lufs)>=-1'
