site_name: rmax
use_directory_urls: false # The site then works from the disk, without a server.
hooks: [docs/hooks.py]
exclude_docs: |
  /hooks.py
  /images/*.py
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
  features: [content.code.copy, navigation.sections, navigation.footer]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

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
  - tutorial.md
  - choosing.md
  - Guides:
      - planning.md
      - embedding.md
      - environments.md
      - files.md
      - storm.md
      - time.md
      - dynamics.md
      - factored.md
      - continuous.md
      - parallel.md
      - trust.md
      - service.md
      - saving.md
      - experiments.md
      - cli.md
  - Background:
      - algorithm.md
      - theory.md
      - results.md
      - performance.md
  - Look up:
      - reference.md
      - glossary.md
      - limits.md
      - CHANGELOG.md
  - Contributors:
      - CONTRIBUTING.md
      - architecture.md
      - learners.md
      - checkpoints.md
      - crate.md
