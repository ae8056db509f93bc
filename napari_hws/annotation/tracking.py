"""Finds the objects of every time point and links them, and corrects their links."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from napari_hws.annotation import finding, keeping
from napari_hws.annotation.editor import TRACKING, ChangedMeanwhile, Editor
from napari_hws.annotation.outcomes import Note, Tracked
from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint, quietly
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.objects import edits
from napari_hws.objects.history import Contents, Lineage
from napari_hws.objects.linking import Frame, linked
from napari_hws.objects.patches import KeptObject
from napari_hws.objects.tracks import Tracks, by_time, pinned, time_axis
from napari_hws.segmentation.learning.model import network_of
from napari_hws.segmentation.set_recipe import SetRecipe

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
    view, around = source.view, recipe.around
    if not finds:
        _check_own_tracks(editor)
    has_kept = keeping.keep_all(editor)
    basis, times = editor.contents, range(view.sizes("time")[0])
    seeds = finding.seeds_for(recipe, basis)
    if not (finds or basis.objects):
        raise InputError("There are no objects to link. Find or import some first.")
    if around and around not in basis.lineages:
        raise InputError(f'Track "{around}" first, whose tracks this set takes.')

    def work() -> tuple[Contents, int]:
        every = basis.objects, basis.deleted.get(basis.set_name, ()), seeds
        kept, deleted, sown = (by_time(own, axis) for own in every)
        fixed, each = pinned(basis, view), list[finding.Finds]()

        def gives_way(one: KeptObject) -> bool:
            return one.class_key in ("", class_key) and (bool(around) or one not in fixed)

        def frame(time: int, now: Source) -> Frame | None:
            own = kept.get(time, [])
            if finds:
                found = finds.at(now, recipe, sown.get(time, ()))
                each.append(
                    finding.fitted_in(found, own, deleted.get(time, ()), now.view, gives_way)
                )
                own = [*(one for one in own if one not in each[-1].replaced), *each[-1].new]
            return None if around else Frame.of(now, own)

        frames = each_time_point(source, times, frame)
        new, replaced = (
            [o for one in each for o in one.new],
            {o for one in each for o in one.replaced},
        )
        total = finding.Finds(new, replaced, sum(one.n_deleted for one in each))
        if around:
            grown = finding.with_finds(basis, total, seeds, view, class_key)
            return grown.with_lineage(Lineage(basis.lineages[around].mothers)), total.n_deleted
        rest = edits.exchange(basis, dict.fromkeys(replaced))
        links, mended = linked(
            frames,
            Tracks(rest, view),
            holds=lambda one: bool(one.strokes),
            is_firm=lambda one: not (finds and one.is_as_found),
        )
        rest = edits.exchange(rest, dict.fromkeys(mended))
        return Tracks(rest, view).relinked(links, total.class_key(class_key)), total.n_deleted

    def take(result: tuple[Contents, int]) -> None:
        made, n_deleted = result
        if (editor.contents.set_name, editor.view.roles) == (basis.set_name, view.roles) and (
            (editor.contents.objects, editor.contents.lineage) != (basis.objects, basis.lineage)
        ):
            track(editor, finds, recipe)  # what was found is at hand, so this is quick
            return
        commit(editor, basis, view, "track" if finds else "link", made, amend=has_kept)
        tracks = Tracks(made, view)
        n_divisions, n_reviews = (
            len(set(tracks.parents.values())),
            0 if around else len(tracks.reviews()),
        )
        editor.status.show(Tracked(len(tracks.numbers), n_divisions, n_reviews, n_deleted))

    editor.jobs.run(TRACKING, work, take, "Tracking", for_any_picture=True)


def commit(
    editor: Editor, basis: Contents, view: View, title: str, made: Contents, *, amend: bool = False
) -> None:
    """Take over the objects and the lineage that a job made of the `basis`, if they differ."""
    if editor.view.roles != view.roles:
        raise ChangedMeanwhile(f'The axes were changed meanwhile, so "{title}" was stopped.')

    def change(now: Contents) -> Contents:
        is_same = (made.objects, made.lineage) == (now.objects, now.lineage)
        return now if is_same else replace(now, objects=made.objects).with_lineage(made.lineage)

    editor.commit(basis, title, change, amend=amend and editor.contents is basis)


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
    """What is painted is kept first, or a reopened object would come back under its old number."""
    _check_own_tracks(editor)
    made = edit(Tracks(keeping.with_all_kept(editor), editor.view), *objects)
    editor.edit(title, lambda _: made)


def _check_own_tracks(editor: Editor) -> None:
    if around := editor.recipe.around:
        raise InputError(
            f'This set takes the tracks of "{around}". Correct those, then press Track here.'
        )
