name: napari-hws
display_name: napari-hws
visibility: public
categories: [Segmentation, Annotation]
contributions:
  commands:
    - id: napari-hws.paint
      title: Paint on an object to cut it out
      python_name: napari_hws.widgets.paint:PaintDock
    - id: napari-hws.objects
      title: Find, correct, measure and export objects
      python_name: napari_hws.widgets.objects:ObjectsDock
    - id: napari-hws.tree
      title: See the hierarchy, and why each pixel is in or out
      python_name: napari_hws.widgets.tree:TreeDock
    - id: napari-hws.compare
      title: Compare hierarchies side by side
      python_name: napari_hws.widgets.compare:CompareDock
    - id: napari-hws.cuts
      title: Cut the whole image into regions
      python_name: napari_hws.widgets.cuts:CutsDock
    - id: napari-hws.scores
      title: Score against a truth
      python_name: napari_hws.widgets.scores:ScoresDock
    - id: napari-hws.datasets
      title: Step through a data set, and score hierarchies on all of it
      python_name: napari_hws.widgets.datasets:DatasetsDock
    - id: napari-hws.read_mat
      title: Open a BSDS truth or a ucm2 hierarchy
      python_name: napari_hws.widgets.scene.mat_files:get_reader
    - id: napari-hws.read_work
      title: Open saved work
      python_name: napari_hws.widgets.reader:get_reader
    - id: napari-hws.read_image
      title: Open an image with its axes, channels and pixel size
      python_name: napari_hws.widgets.reader:get_image_reader
    - id: napari-hws.pebbles
      title: Open the sample with a truth
      python_name: napari_hws.widgets.scene.mat_files:pebbles_with_truth
    - id: napari-hws.photograph
      title: Open the sample photograph
      python_name: napari_hws.widgets.scene.opening:photograph
    - id: napari-hws.microscopy
      title: Open the sample microscopy image
      python_name: napari_hws.widgets.scene.opening:microscopy
  widgets:
    - command: napari-hws.paint
      display_name: Paint
    - command: napari-hws.objects
      display_name: Objects
    - command: napari-hws.tree
      display_name: Tree
    - command: napari-hws.compare
      display_name: Compare
    - command: napari-hws.cuts
      display_name: Cuts
    - command: napari-hws.scores
      display_name: Scores
    - command: napari-hws.datasets
      display_name: Data sets
  menus:
    napari/layers/segment:
      - command: napari-hws.paint
      - command: napari-hws.objects
      - command: napari-hws.tree
      - command: napari-hws.compare
      - command: napari-hws.cuts
      - command: napari-hws.scores
      - command: napari-hws.datasets
  readers:
    - command: napari-hws.read_work
      filename_patterns: ["*.hws"]
    - command: napari-hws.read_mat
      filename_patterns: ["*.mat"]
    - command: napari-hws.read_image
      accepts_directories: true
      filename_patterns: [
        "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.gif", "*.webp", "*.pgm", "*.ppm",
        "*.tif", "*.tiff", "*.btf", "*.tf2", "*.tf8", "*.lsm", "*.stk", "*.svs", "*.ndpi", "*.qptiff",
        "*.zarr", "*.npy", "*.czi", "*.nd2", "*.lif", "*.mrc", "*.mrcs", "*.rec",
      ]
  sample_data:
    - key: photograph
      display_name: Photograph
      command: napari-hws.photograph
    - key: microscopy
      display_name: Microscopy image
      command: napari-hws.microscopy
    - key: pebbles
      display_name: Pebbles, with a truth
      command: napari-hws.pebbles
