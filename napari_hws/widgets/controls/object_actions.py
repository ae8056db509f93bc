"""What the keys, and the buttons of Objects, do with the selected objects."""

from napari_hws.annotation.following import Following
from napari_hws.core.errors import InputError
from napari_hws.objects.patches import KeptObject
from napari_hws.widgets.compat.camera import bring_into_sight
from napari_hws.widgets.tools.table import Tool
from napari_hws.widgets.workspace.workspace import Workspace


def delete_selected(workspace: Workspace) -> None:
    workspace.work.delete(*selected(workspace))


def reopen_selected(workspace: Workspace) -> None:
    _reopen(workspace, selected(workspace)[0], is_pointed_at=False)


def reopen_under_pointer(workspace: Workspace) -> None:
    viewer = workspace.viewer
    is_pointing = viewer.mouse_over_canvas and viewer.dims.ndisplay == 2
    kept = workspace.selection.object_at(viewer.cursor.position) if is_pointing else None
    _reopen(workspace, kept or selected(workspace)[0], is_pointed_at=kept is not None)


def go_to(workspace: Workspace, kept: KeptObject, *, centres: bool) -> None:
    point = kept.middle(workspace.work.view.full_shape)
    bring_into_sight(workspace.viewer, workspace.placement, point, centres=centres)


def select_next(workspace: Workspace, by: int) -> None:
    """Select the next object of this time point, or with -1 the previous one, and centre it."""
    place, count = workspace.selection.step(by)
    [kept] = workspace.selection.objects
    go_to(workspace, kept, centres=True)
    workspace.status.say(f'"{kept.name}": {place:,} of {count:,}.')


def pick_class(workspace: Workspace, number: int) -> None:
    """Give a class to the selected objects and to new ones. 0 stands for no class."""
    work, chosen = workspace.work, workspace.selection.objects
    if number > len(work.classes):
        raise InputError(f'There is no class {number}. Choose "New class..." in Objects.')
    work.set_class(number or None, *chosen)
    called = f'the class "{work.classes[number - 1].name}"' if number else "no class"
    workspace.status.say(
        f"{'The selected objects and new ones' if chosen else 'New objects'} get {called}."
    )


def follow(workspace: Workspace, *, to_end: bool) -> None:
    """Follow the selected objects, or else all, through a movie, and go where they end."""
    work = workspace.work
    chosen = [one for one in workspace.selection.objects if one.is_at(work.view)]

    def go_there(following: Following) -> None:
        # If the only object is lost, the user goes on by painting it where that happened.
        is_stuck = len(following.lost) == len(following.numbers) == 1 and not following.parents
        time = following.reached + is_stuck
        point = work.view.to_full((time, *(0,) * len(work.view.shape)))
        workspace.go_to_time_of(point)
        numbers = {one.number for one in chosen} | set(following.parents if chosen else ())
        workspace.selection.select(
            one for one in work.kept if one.number in numbers and one.is_at(work.view)
        )
        if is_stuck:
            workspace.tools.take(Tool.OBJECT, following.marker_for_lost())

    work.follow(*chosen, to_end=to_end, then=go_there)


def selected(workspace: Workspace) -> list[KeptObject]:
    if not (objects := workspace.selection.objects):
        raise InputError("Select an object first: click its row, or use Select.")
    return objects


def _reopen(workspace: Workspace, kept: KeptObject, *, is_pointed_at: bool) -> None:
    """Reopen an object. Unless it is in sight, go to its time point and to a stroke of it."""
    work = workspace.work
    workspace.go_to_time_of(kept.middle(work.view.full_shape))
    workspace.labels.show()
    work.reopen(kept)
    *earlier, outline = work.editor.contents.strokes
    stroke = next(one for one in reversed(earlier) if one.number == outline.number)
    if not is_pointed_at:
        workspace.placement.go_to(workspace.viewer, stroke.middle(work.view.full_shape), "space")
