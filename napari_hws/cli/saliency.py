"""napari-hws saliency"""

from napari_hws.cli.options import Options, with_options


@with_options
def saliency(options: Options) -> None:
    """Write each image's saliency map, which is 2n - 1 pixels long on each axis."""
    options.run("saliency", options.recipe())
