site_name: chainrule
site_description: Automatic differentiation that shows its work.
use_directory_urls: false
theme: readthedocs
markdown_extensions: [tables, pymdownx.superfences]
exclude_docs: |
  *.py
  __pycache__/
extra_css: [manual.css]
hooks: [docs/excerpts.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            show_source: false
            show_root_heading: true
            heading_level: 2
            separate_signature: true
            filters: ["!^_", "^__call__$"]
            extensions: [docs/docstrings.py]
nav:
  - Tour: index.md
  - The course: course.md
  - Example programs: examples.md
  - Gallery: gallery.md
  - The engine:
      - Explaining a graph: explaining.md
      - Tensors: tensors.md
      - Derivatives as functions: derivatives.md
      - Checking gradients: checking-gradients.md
      - Adding an op: adding-an-op.md
      - Compiling: compiling.md
      - How it works: how-it-works.md
  - Networks:
      - Modules: networks.md
      - Training: training.md
      - Data: data.md
      - Diagnosis: diagnosis.md
      - Perceptrons, logic, approximation: constructions.md
      - Linear regions: regions.md
  - Pictures and teaching:
      - Drawing: drawing.md
      - The stepper: stepper.md
      - Functions, loops and Tensors: programs.md
      - LaTeX and Beamer: latex.md
      - Plots: plots.md
      - Exercises: exercises.md
      - The command line: command-line.md
  - Reference:
      - Conventions and limits: conventions.md
      - From micrograd or PyTorch: coming-from.md
      - Benchmarks: benchmarks.md
      - Engine benchmarks: benchmarks-engine.md
      - Tool benchmarks: benchmarks-tools.md
      - API: api.md
