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
