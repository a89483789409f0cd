site_name: ensemblekit
site_description: Fast ensemble learning, composed from plugins
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
      toggle: { icon: material/weather-night, name: Dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
      toggle: { icon: material/weather-sunny, name: Light }
extra_css: [style.css]
hooks: [docs/tooling/hooks.py]
exclude_docs: tooling/
validation: { omitted_files: warn, anchors: warn }
nav:
  - Home: index.md
  - Tutorials:
      - A first model: tutorials/first-model.md
      - Why ensembles work: tutorials/why-ensembles.md
      - AdaBoost: tutorials/adaboost.md
      - Gradient boosting: tutorials/gradient-boosting.md
      - Forests: tutorials/forests.md
      - A new ensemble: tutorials/new-ensemble.md
      - A plugin: tutorials/plugin.md
  - How to:
      - From scikit-learn: from-scikit-learn.md
      - From LightGBM or XGBoost: from-lightgbm-xgboost.md
      - Choosing an algorithm: algorithms.md
      - Training: training.md
      - Tuning: tuning.md
      - No tuning: auto.md
      - Explaining: explaining.md
      - Diagnosing: diagnosing.md
      - Saving: saving.md
      - Serving: serving.md
      - Clusters: clusters.md
  - Reference:
      - Recipes: composing.md
      - Parts: parts.md
      - Contracts and hooks: contracts.md
      - Plugins: plugins.md
      - Inputs and limits: inputs.md
      - Model format: format.md
      - Benchmarks: benchmarks.md
  - API:
      - Estimators and functions: api.md
      - Classes of parts: api-parts.md
      - Diagnostics and plots: api-diagnostics.md
      - Plugin API: api-plugins.md
  - Project:
      - Architecture: architecture.md
      - Contributing: contributing.md
markdown_extensions:
  - admonition
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search
  - markdown-exec
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/tooling/docstrings.py]
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_labels: false
            separate_signature: true
            line_length: 80
            filters: ["!^_"]
