site_name: rmax
use_directory_urls: false # The site then works from the disk, without a server.
hooks: [docs/hooks.py]
exclude_docs: |
  /hooks.py
  /images/*.py
  /images/*.csv
  __pycache__/
watch: [python, README.md, CHANGELOG.md, CONTRIBUTING.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, toc.integrate]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            line_length: 100
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }

nav:
  - Home: README.md
  - Guide:
      - Tutorial: tutorial.md
      - choosing.md
      - solving.md
      - simulator.md
      - stock.md
      - queues.md
      - control.md
      - adversary.md
      - logs.md
      - service.md
  - Reference:
      - Python: reference.md
      - cli.md
      - glossary.md
      - CHANGELOG.md
  - Internals:
      - Overview: internals.md
      - Methods and proofs:
          - algorithm.md
          - theory.md
          - planning.md
          - trust.md
          - dynamics.md
          - factored.md
          - continuous.md
          - time.md
          - change.md
      - Rules and formats:
          - embedding.md
          - environments.md
          - parallel.md
          - experiments.md
          - files.md
          - saving.md
          - checkpoints.md
          - limits.md
      - Measurements:
          - performance.md
          - results.md
      - Contributors:
          - CONTRIBUTING.md
          - architecture.md
          - learners.md
          - crate.md
