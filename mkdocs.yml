site_name: music-eval
# The manual links to the README and to examples, so the whole project is the site's source.
docs_dir: .
site_dir: site
exclude_docs: |
  *
  !/*.md
  !/action.yml
  !/docs/**
  !/examples/**
  !/src/**/*.json
  /docs/**/*.py
  __pycache__/
  /examples/audio/
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
plugins: [search, same-dir]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: {permalink: true}
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Home: README.md
  - Learn:
      - docs/install.md
      - docs/tutorial.md
      - docs/concepts.md
      - docs/coming-from.md
      - docs/choosing.md
  - Guides:
      - docs/guides/run-your-model.md
      - docs/guides/gate-a-pull-request.md
      - docs/guides/share-a-setup.md
      - docs/guides/evaluate-while-training.md
      - docs/guides/benchmark-a-generator.md
      - docs/guides/check-for-memorisation.md
      - docs/guides/curate-a-data-set.md
      - docs/guides/check-a-controllable-model.md
      - docs/guides/score-songs.md
      - docs/guides/check-serving-fidelity.md
      - docs/guides/measure-a-codec.md
      - docs/guides/score-separation.md
      - docs/guides/score-transcriptions.md
      - docs/guides/score-annotations.md
      - docs/guides/score-charts.md
      - docs/guides/score-qa.md
      - docs/guides/run-a-listening-study.md
      - docs/guides/audit-a-metric.md
      - docs/guides/write-a-plugin.md
  - Reference:
      - docs/commands.md
      - docs/python.md
      - docs/metrics/README.md
      - docs/manifest.md
      - docs/large-runs.md
      - docs/models.md
      - docs/recipes.md
      - docs/distributions.md
      - docs/listening.md
  - Results:
      - docs/reading-a-report.md
      - docs/real-music.md
      - docs/real-models.md
      - docs/what-metrics-detect.md
      - docs/statistics.md
  - About:
      - docs/benchmarks.md
      - docs/verification.md
      - docs/credits.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/architecture.md
# The page of metrics lists them.
not_in_nav: /docs/metrics/*
