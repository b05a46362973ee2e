# scripts/manual gathers the pages in build/manual/source, and then builds this.
site_name: pulseline
docs_dir: ../../build/manual/source
site_dir: ../../build/manual/site
# The site then also works from a folder, with no server.
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - def_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # A heading gets the anchor that it has on a code host's page.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../../python]
          options:
            allow_inspection: false
            filters: ["!^_"]
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Start:
      - README.md
      - docs/install.md
      - Tutorial: docs/tutorial.md
      - Tutorial for sensors: docs/tutorial-sensors.md
      - docs/concepts.md
      - docs/examples.md
  - Models:
      - docs/which-models.md
      - docs/models.md
      - docs/attention.md
      - docs/quantisation.md
      - docs/training.md
  - Signals:
      - docs/pipeline-file.md
      - docs/signal-processing.md
      - docs/measurements.md
      - docs/signal-files.md
      - docs/tables.md
      - docs/time.md
  - Running:
      - docs/command-line.md
      - docs/libraries.md
      - docs/sound-cards.md
      - docs/plugins.md
      - docs/browser.md
      - docs/saved-state.md
  - Serving:
      - docs/daemon.md
      - docs/dashboard.md
      - docs/sensors.md
      - docs/scaling.md
  - Reference:
      - docs/reference/commands.md
      - docs/reference/ops.md
      - docs/onnx-ops.md
      - docs/reference/python.md
      - C: docs/reference/headers/pulseline_8h.html
      - C++: docs/reference/headers/pulseline_8hpp.html
      - docs/limits.md
  - The project:
      - docs/performance.md
      - docs/reliability.md
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
