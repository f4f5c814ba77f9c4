site_name: ksgmi
site_description: Fast mutual information by k nearest neighbours, right by default
# `make docs` copies the pages into this folder as they lie in the repository, so that the same
# relative links work in both.
docs_dir: build/pages
site_dir: build/site

nav:
  - Home: README.md
  - Start:
      - Tutorial: docs/tutorial.md
      - Which call?: docs/guide.md
      - Recipes: docs/recipes.md
      - Migrating: docs/migrating.md
  - Tasks:
      - Rank and test: docs/inference.md
      - Select features: docs/selection.md
      - Time series: docs/time-series.md
      - Networks: docs/networks.md
      - Associations: docs/associations.md
      - Interactions: docs/interactions.md
      - Maps: docs/maps.md
      - scikit-learn: docs/sklearn.md
      - Plots: docs/plots.md
      - Large jobs: docs/scale.md
      - Examples: docs/examples.md
  - Reference:
      - API: docs/api.md
      - Inputs: docs/inputs.md
      - Estimator: docs/estimator.md
      - k="auto": docs/auto.md
      - Vectors: docs/vectors.md
      - Limits: docs/limits.md
      - Measurements: docs/measurements.md
      - Changelog: CHANGELOG.md
  - Development:
      - Embedding: docs/embedding.md
      - Building: docs/building.md
      - Kernel: docs/kernel.md
      - Contributing: CONTRIBUTING.md

theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search:
      separator: '[\s\-_.,:()\[\]=]+'
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/docstrings.py]
            allow_inspection: false
            docstring_style: numpy
            docstring_section_style: list
            filters: public
            inherited_members: true
            heading_level: 2
            show_root_heading: true
            show_symbol_type_toc: true
            separate_signature: true
            merge_init_into_class: true
            show_bases: false
            show_overloads: false
            show_source: false
            show_submodules: true
            summary: { classes: true, functions: true }
