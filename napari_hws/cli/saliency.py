"""The command `saliency`, which writes each image's saliency map."""

from napari_hws.cli.options import Options, with_options


@with_options
def saliency(options: Options) -> None:
    """Write each image's saliency map, with 2n - 1 pixels along an axis of n."""
    options.run("saliency", options.recipe())
