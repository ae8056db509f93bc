"""What a user does in a folder, without Qt. The dock makes the same calls, from its jobs."""

from dataclasses import replace

import numpy as np
import tifffile

import napari_hws as hws
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.folder import Folder
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.visit import Visit
from napari_hws.segmentation.settings import Settings

SHAPE = 8, 12


def write_image(path, brightness, size=1):
    """A flat image, which its brightness tells from others. Its file states a size in µm."""
    path.parent.mkdir(exist_ok=True)
    pixels, notes = np.full(SHAPE, brightness, np.uint16), {"unit": "um"}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / size, 1 / size), metadata=notes)
    return path


class Window:
    def __init__(self, path, work_folder=None):
        self.folder, self.visit = Folder(path, work_folder, Settings(gradient="rgb")), None

    @property
    def done(self):
        return sorted(image.path.name for image in self.folder.done)

    def go_to(self, file_name):
        """Save the open image, open another, and return its annotation."""
        self.save()
        [image] = [one for one in self.folder.images if one.path.name == file_name]
        prepared = self.folder.prepare(image, self.folder.record, build=False)
        self.work = hws.Annotation.of(Editor(prepared.as_in_file, Settings(), Jobs()))
        self.work.editor.load(prepared.work(self.folder.record), prepared.saved_as)
        self.visit = Visit(self.folder, prepared, self.work)
        self.visit.record_arrival()
        return self.work

    def save(self, done=None):
        if self.visit is not None:
            self.visit.new_mark = done
            self.visit.saver()()

    def draw(self, place):
        """Make an object of one pixel at a flat index. Its number is 1 more than that index."""
        self.work.draw(divmod(place, SHAPE[1]), place + 1)

    def type_size(self, size):
        editor, source = self.work.editor, self.work.editor.source
        sized = source.transform.with_sizes(source.view.axes("space"), (size, size), "µm")
        editor.configure(replace(source, transform=sized), editor.settings, None)
