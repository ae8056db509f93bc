site_name: napari-hws
site_description: Paint on an image in napari, and the object follows the brush
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another site
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      custom_templates: docs/templates
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            filters: ["!^_", "!^of$"]
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Tutorials:
      - A photograph: index.md
      - Cells: cells.md
  - Guides:
      - Installing: install.md
      - The window: window.md
      - Painting: painting.md
      - Proofreading: proofreading.md
      - Learning: learning.md
      - Cells with their nuclei: two-stains.md
      - Tracking: tracking.md
      - Saving, folders and exports: saving.md
      - Images: images.md
      - Large images: larger-than-memory.md
      - Tree: tree.md
      - Compare and Cuts: compare.md
      - Scores: scores.md
      - Data sets: data-sets.md
      - Your own hierarchy: own-hierarchy.md
  - Reference:
      - Commands: commands.md
      - Evaluation: evaluation.md
      - Python: api.md
      - File format: file-format.md
      - Limits: limits.md
  - How it works:
      - Methods: methods.md
      - Model card: model-card.md
      - Benchmarks: benchmarks.md
      - The papers' claims: claims.md
      - Architecture: architecture.md
