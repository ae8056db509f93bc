name: napari-hws
display_name: napari-hws
visibility: public
categories: [Segmentation, Annotation]
contributions:
  commands:
    - id: napari-hws.paint
      title: Paint an object
      python_name: napari_hws.widgets.paint:PaintDock
    - id: napari-hws.compare
      title: Compare hierarchies
      python_name: napari_hws.widgets.compare:CompareDock
    - id: napari-hws.photograph
      title: Open the sample photograph
      python_name: napari_hws.widgets.opening:photograph
    - id: napari-hws.microscopy
      title: Open the sample microscopy image
      python_name: napari_hws.widgets.opening:microscopy
  widgets:
    - command: napari-hws.paint
      display_name: Paint
      tabify: true
    - command: napari-hws.compare
      display_name: Compare
      tabify: true
  menus:
    napari/layers/segment:
      - command: napari-hws.paint
      - command: napari-hws.compare
  sample_data:
    - key: photograph
      display_name: Photograph
      command: napari-hws.photograph
    - key: microscopy
      display_name: Microscopy image
      command: napari-hws.microscopy
