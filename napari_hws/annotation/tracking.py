"""Finds the objects of every time point and links them, and corrects their links."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from napari_hws.annotation import finding, keeping
from napari_hws.annotation.editor import ChangedMeanwhile, Editor
from napari_hws.annotation.outcomes import Note, Tracked
from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint, quietly
from napari_hws.image.source import Source
from napari_hws.objects import edits
from napari_hws.objects.history import Contents, Lineage
from napari_hws.objects.linking import Frame, linked
from napari_hws.objects.patches import KeptObject
from napari_hws.objects.tracks import Tracks, by_time, pinned, time_axis
from napari_hws.segmentation.learning.model import network_of
from napari_hws.segmentation.set_recipe import SetRecipe

#: The key of the job that tracks or follows.
JOB = "track"

Objects = Sequence[KeptObject]


class MovieFinds:
    """All that the network finds at each time point. It is kept while the recipe stays."""

    def __init__(self) -> None:
        self._made_for: Any = None
        self._found: dict[int, tuple[Objects, Objects]] = {}  # the seeds, and the objects

    def at(self, source: Source, recipe: SetRecipe, seeds: Objects = ()) -> Objects:
        [time], versions = source.view.time_point, [one.version for one in source.rasters]
        key = source.seen(time_point=()), versions, recipe, network_of(recipe.model)
        if key != self._made_for:
            self._made_for, self._found = key, {}
        if (known := self._found.get(time)) is None or known[0] != seeds:
            detection = finding.detection_in(finding.read_whole(source), source.view, recipe, seeds)
            known = seeds, finding.objects_in(detection, recipe.selection, source.view)
            self._found[time] = known
        return known[1]


def each_time_point(source: Source, times: range, work: Callable[[int, Source], Any]) -> list[Any]:
    """Do some work at each time point, and show only how many are done."""
    results = []
    for done, time in enumerate(times):
        checkpoint(f"time point {time}", done / len(times))
        with quietly():
            results.append(work(time, source.seen(time_point=(time,))))
    return results


def track(editor: Editor, finds: MovieFinds | None, recipe: SetRecipe) -> None:
    """Link the kept objects. With `finds`, first search each time point as Find all objects does.

    A set that is grown around another takes that one's tracks.
    """
    source, axis, class_key = editor.source, time_axis(editor.view), editor.class_key
    if editor.results.painted:
        editor.edit("keep what is painted", lambda _: keeping.with_all_kept(editor))
    basis, times = editor.contents, range(source.view.sizes("time")[0])
    seeds = finding.seeds_for(recipe, basis) if finds else ()
    if not (finds or basis.objects):
        raise InputError("There are no objects to link. Find or import some first.")
    if seeds and recipe.around not in basis.lineages:
        raise InputError(f'Track "{recipe.around}" first, whose tracks this set takes.')

    def work() -> Contents:
        kept, deleted, sown = (
            by_time(own, axis)
            for own in (basis.objects, basis.deleted.get(basis.set_name, ()), seeds)
        )
        fixed, new, replaced = pinned(basis, source.view), list[KeptObject](), set[KeptObject]()

        def gives_way(one: KeptObject) -> bool:
            return one.class_key in ("", class_key) and (bool(seeds) or one not in fixed)

        def frame(time: int, now: Source) -> Frame | None:
            own = kept.get(time, [])
            if finds:
                found = finds.at(now, recipe, sown.get(time, ()))
                fitted = finding.fitted_in(found, own, deleted.get(time, ()), now.view, gives_way)
                new.extend(fitted.new)
                replaced.update(fitted.replaced)
                own = [*(one for one in own if one not in fitted.replaced), *fitted.new]
            return None if seeds else Frame.of(now, own)

        frames = each_time_point(source, times, frame)
        rest = edits.exchange(basis, dict.fromkeys(replaced))
        if seeds:
            grown = rest.changed(
                objects=(*rest.objects, *finding.numbered(new, rest, source.view, class_key))
            )
            return grown.with_lineage(Lineage(basis.lineages[str(recipe.around)].mothers))

        def is_firm(one: KeptObject) -> bool:
            return not (finds and one.is_as_found)

        links, mended = linked(
            frames,
            Tracks(rest, source.view),
            source.spacing,
            lambda one: bool(one.strokes),
            is_firm,
        )
        rest = edits.exchange(rest, dict.fromkeys(mended))
        return Tracks(rest, source.view).relinked(links, class_key)

    def take(made: Contents) -> None:
        try:
            commit(editor, basis, "track" if finds else "link", made)
        except ChangedMeanwhile:
            if editor.contents.set_name != basis.set_name:
                raise
            track(editor, finds, recipe)  # what was found is at hand, so this is quick
            return
        tracks = Tracks(made, source.view)
        counts = len(tracks.numbers), len(set(tracks.parents.values())), len(tracks.reviews())
        editor.status.show(Tracked(*counts))

    editor.jobs.run(JOB, work, take, "Tracking", for_any_picture=True)


def commit(editor: Editor, basis: Contents, title: str, made: Contents) -> None:
    """Take over the objects and the lineage that a job made of the `basis`, if they differ."""

    def change(now: Contents) -> Contents:
        is_same = (made.objects, made.lineage) == (now.objects, now.lineage)
        return now if is_same else replace(now, objects=made.objects).with_lineage(made.lineage)

    editor.commit(basis, title, change)


def join(editor: Editor, first: KeptObject, second: KeptObject) -> None:
    _correct(editor, "join tracks", Tracks.joined, first, second)
    editor.status.show(Note("Joined them into one track."))


def set_mother(editor: Editor, first: KeptObject, second: KeptObject) -> None:
    _correct(editor, "set a mother", Tracks.with_mother, first, second)
    editor.status.show(Note("The earlier one is now the mother of the later one."))


def cut(editor: Editor, kept: KeptObject) -> None:
    _correct(editor, "cut a track", Tracks.cut, kept)
    editor.status.show(Note("A new track starts here."))


def _correct(
    editor: Editor, title: str, edit: Callable[..., Contents], *objects: KeptObject
) -> None:
    view = editor.view
    keeping.ObjectEdit(editor, objects).commit(title, lambda now: edit(Tracks(now, view), *objects))
