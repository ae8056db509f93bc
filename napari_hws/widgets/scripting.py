"""What a script or napari's console can do to the window. napari is imported only on a call."""

from typing import Any

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy


def add_hierarchy(tree: Hierarchy, name: str, viewer: Any = None) -> Any:
    """Add a hierarchy of your own to the image's list, which every dock shows.

    It becomes the working hierarchy, and replaces one that has the same name. Compare opens if
    no dock of napari-hws is open yet.

    Parameters
    ----------
    tree
        A hierarchy of the whole image in sight. It takes the crop, mask and area filter.
    name
        What the docks call it.
    viewer : napari.Viewer, optional
        The default is the window that was last active.

    Returns
    -------
    napari.layers.Image
        A hidden layer of its contours. Deleting it takes the hierarchy out of the docks.

    Examples
    --------
    >>> import napari
    >>> image = np.random.default_rng(0).random((30, 40))
    >>> viewer = napari.Viewer()
    >>> layer = viewer.add_image(image)
    >>> tree = hws.build_hierarchy(hws.edge_weights(image, "rgb"), "area")
    >>> hws.add_hierarchy(tree, "Mine").name
    'Mine'
    """
    import napari

    from napari_hws.widgets.controls.dock import Dock
    from napari_hws.widgets.scene.mat_files import contours_of
    from napari_hws.widgets.workspace.workspace import workspace_of

    if not isinstance(tree, Hierarchy):
        raise InputError(f"The first argument must be a Hierarchy, not {type(tree).__name__}.")
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"The second argument must be a name for the hierarchy, not {name!r}.")
    if (viewer := napari.current_viewer() if viewer is None else viewer) is None:
        raise InputError("No window is open. Make a napari.Viewer, and add the image to it.")
    workspace = workspace_of(viewer)
    workspace.attach()  # without a dock, it would not know the image in sight
    try:
        workspace.jobs.deliver()  # the script may have added the image just now
        contours = contours_of(tree, name, workspace.image_name)
        layer = workspace.hierarchy_layers.add(contours, replace=True)
        workspace.jobs.deliver()
        window = getattr(workspace.viewer, "window", None)
        if window and not any(isinstance(one, Dock) for one in window.dock_widgets.values()):
            window.add_plugin_dock_widget("napari-hws", "Compare")[1].bar.show_dock("Compare")
    finally:
        workspace.detach()
    return layer
