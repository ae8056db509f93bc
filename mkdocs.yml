site_name: napari-hws
site_description: Paint on an image in napari, and the object follows the brush
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another site
markdown_extensions: [tables, fenced_code]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Tutorial: index.md
  - The window:
      - Painting and keys: painting.md
      - Images and units: images.md
      - Finding all objects: detection.md
      - Proofreading: proofreading.md
      - Keeping and saving: saving.md
      - Folders and exports: folders.md
      - Large images: larger-than-memory.md
      - Compare: compare.md
      - Cuts: cuts.md
      - Scores: scores.md
  - Choosing:
      - Gradients: gradients.md
      - Hierarchies: hierarchies.md
      - Your own hierarchy: own-hierarchy.md
      - Objects from strokes: objects.md
      - The border: border.md
  - Reference:
      - Commands: commands.md
      - Evaluation: evaluation.md
      - Python: api.md
      - File format: file-format.md
      - Limits: limits.md
      - Installing: install.md
  - Measured:
      - Benchmarks: benchmarks.md
      - Model card: model-card.md
      - The papers' claims: claims.md
  - Inside:
      - Architecture: architecture.md
