site_name: ensemblekit
site_description: Fast ensemble learning, composed from plugins
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
      toggle: { icon: material/weather-night, name: Dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
      toggle: { icon: material/weather-sunny, name: Light }
nav:
  - Quick start: index.md
  - Use:
      - Composing: composing.md
      - Algorithms: algorithms.md
      - Training: training.md
      - Saving: saving.md
      - Writing a plugin: plugins.md
  - Reference:
      - Inputs and limits: inputs.md
      - Parts: parts.md
      - Contracts and hooks: contracts.md
      - API: api.md
      - Benchmarks: benchmarks.md
  - Project:
      - Architecture: architecture.md
      - Contributing: contributing.md
markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - markdown-exec
  - mkdocstrings:
      handlers:
        python:
          options:
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            filters: ["!^_"]
