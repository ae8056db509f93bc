"""The signals that an annotation sends outward."""

from psygnal import Signal, SignalGroup


class Events(SignalGroup):
    source_changed = Signal()  # the picture is out of date, and all that was made from it
    picture_ready = Signal()
    settings_changed = Signal()
    hierarchy_outdated = Signal()
    hierarchy_ready = Signal()
    cut_changed = Signal()
    # These three send a box of the shown picture that holds every change.
    markers_changed = Signal(object)
    result_changed = Signal(object)
    objects_changed = Signal(object)
    edited = Signal()  # after any edit, undo or redo, but not during a drag
    about_to_load = Signal()  # other work is about to take the place of the present one
    loaded = Signal()
    file_changed = Signal()  # the work was saved, or unsaved work was found, restored or discarded

    def announce(self) -> None:
        """Say that everything may have changed, as it has for other work."""
        for name in ("settings_changed", "source_changed", "hierarchy_outdated", "cut_changed"):
            self[name].emit()
        self.edited.emit()
        self.file_changed.emit()
