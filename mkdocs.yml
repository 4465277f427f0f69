# Zensical reads this file. Build with: uv run --group site python docs/build.py
site_name: chainrule
site_description: Automatic differentiation that shows its work.
use_directory_urls: false
theme:
  font: false # The system's fonts, so that a page asks no other host for anything.
  logo: logo.svg
  favicon: logo.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.tabs
    - search.highlight
    - toc.integrate # With one sidebar, a line of 100 characters fits on a laptop.
  palette:
    - media: "(prefers-color-scheme)"
      toggle: { icon: lucide/sun-moon, name: Switch to light }
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: lucide/sun, name: Switch to dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: lucide/moon, name: Follow the system }
extra: { generator: false }
extra_css: [manual.css]
extra_javascript: [manual.js]
exclude_docs: |
  *.py
  __pycache__/
  /playground/*.js
  /playground/*.toml
  /playground/*.txt
markdown_extensions:
  - docs.excerpts:ExcerptsExtension
  - docs.api_pages:ApiExtension
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 2 }
plugins:
  - search:
      separator: '[\s\-.,:;!?=()\[\]"/]+'
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: google
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            extensions: [griffe_sphinx, docs/docstrings.py]
            filters: ["!^_", "^__call__$"]
            line_length: 10000 # A signature wraps as text does.
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Start:
      - Welcome: index.md
      - Install, and a tour: tour.md
      - The course: course.md
      - Example programs: examples.md
      - Gallery: gallery.md
      - About the playground: using-the-playground.md
      - From micrograd: from-micrograd.md
      - From PyTorch: from-pytorch.md
      - Two programs, ported: ported-programs.md
  - Playground: playground/index.html
  - The engine:
      - Explaining a graph: explaining.md
      - Your own names: watch.md
      - Backpropagation by hand: by-hand.md
      - Tensors: tensors.md
      - Derivatives as functions: derivatives.md
      - Checking gradients: checking-gradients.md
      - Adding an op: adding-an-op.md
      - Compiling: compiling.md
      - How it works: how-it-works.md
  - Networks:
      - Modules: networks.md
      - Losses and optimisers: losses.md
      - Training: training.md
      - Saving and loading: saving.md
      - Data: data.md
      - Why won't it learn?: diagnosis.md
      - Thresholds of findings: findings.md
      - Statistics by layer: layer-statistics.md
      - Perceptrons and logic: constructions.md
      - Approximating a function: approximation.md
      - Linear regions: regions.md
      - Folding: folding.md
  - Pictures:
      - Drawing: drawing.md
      - The stepper: stepper.md
      - The inspector: inspector.md
      - Functions, loops and Tensors: programs.md
      - LaTeX and Beamer: latex.md
      - Plots: plots.md
      - Network diagrams: network-diagrams.md
  - Teaching:
      - Exercises: exercises.md
      - Running a class: running-a-class.md
      - The command line: command-line.md
  - Reference:
      - Conventions and limits: conventions.md
      - Benchmarks: benchmarks.md
      - Engine benchmarks: benchmarks-engine.md
      - Tool benchmarks: benchmarks-tools.md
  - API:
      - api/index.md
      - api/nodes.md
      - api/explaining.md
      - api/derivatives.md
      - api/elementwise.md
      - api/arrays.md
      - api/checking.md
      - api/modules.md
      - api/layers.md
      - api/losses.md
      - api/training.md
      - api/data.md
      - api/diagnosis.md
      - api/logic.md
      - api/regions.md
      - api/drawing.md
      - api/plots.md
      - api/exercises.md
