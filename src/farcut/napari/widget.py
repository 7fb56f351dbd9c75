"""The dock widget. One worker thread at a time computes, and everything else happens on the main thread."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Image, Labels
from superqt.utils import FunctionWorker, ensure_main_thread

from farcut.errors import FarcutError
from farcut.limits import MAX_CLASSES
from farcut.model.model import Model
from farcut.model.reports import load
from farcut.napari.layers import Source
from farcut.napari.session import Result, Session
from farcut.settings import METHODS

_LOADED = "loaded model"


class Segmenter(widgets.Container[Any]):
    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        self._viewer = viewer
        self._loaded: Model | None = None
        self._session: Session | None = None
        self._worker: FunctionWorker[Result] | None = None
        self._shown: tuple[Source, Result, Labels] | None = None
        self._k = 0
        self.image = widgets.ComboBox(label="image", choices=lambda _: self._layers(Image))
        self.mask = widgets.ComboBox(label="mask", choices=lambda _: self._layers(Labels), nullable=True)
        self.k = widgets.SpinBox(label="k", max=MAX_CLASSES, tooltip="The number of classes")
        self.scale = widgets.FloatSpinBox(label="scale", max=128, step=1, tooltip="The vote's radius in pixels")
        self.method = widgets.ComboBox(label="method", choices=lambda _: self._methods())
        self.slices = widgets.CheckBox(text="slice by slice", tooltip="One model, and each slice by itself")
        self.run, self.stop = widgets.PushButton(text="Segment"), widgets.PushButton(text="Stop", enabled=False)
        self.save = widgets.PushButton(text="Save model…", enabled=False)
        self.load = widgets.PushButton(text="Load model…")
        self.progress, self.status = widgets.ProgressBar(max=1), widgets.TextEdit()
        self.status.read_only = True
        self.progress.native.setTextVisible(False)
        form = widgets.Container(widgets=[self.image, self.mask, self.k, self.scale, self.method, self.slices])
        rows = [_row(self.run, self.stop), self.progress, _row(self.save, self.load), self.status]
        super().__init__(widgets=[form, *rows], labels=False)
        for box in self.k, self.scale:
            box.native.setSpecialValueText("choose")
            box.native.setKeyboardTracking(False)
        self.run.clicked.connect(lambda: self._ask(anew=True))
        self.k.changed.connect(lambda: self._ask(anew=False) if self._session else None)
        self.stop.clicked.connect(lambda: self._end("stopped"))
        self.method.changed.connect(self._enable)
        self.save.clicked.connect(lambda: self._with_file("w", self._save))
        self.load.clicked.connect(lambda: self._with_file("r", self._open))
        self.native.destroyed.connect(lambda: setattr(self, "_session", None))

    def _layers(self, kind: Any) -> list[tuple[str, Any]]:
        return [(layer.name, layer) for layer in self._viewer.layers if isinstance(layer, kind)]

    def _methods(self) -> list[str]:
        return [*METHODS, _LOADED] if self._loaded else [*METHODS]

    def _enable(self) -> None:
        self.k.enabled, self.scale.enabled = self.method.value != _LOADED, self.method.value == "auto"

    def _ask(self, anew: bool) -> None:
        try:
            source = Source.of(self.image.value, self.mask.value, self.slices.value)
        except FarcutError as error:
            return self._end(str(error))
        method, scale = self.method.value, self.scale.value if self.scale.enabled else 0
        session = Session(source, method, scale or None, self._loaded if method == _LOADED else None)
        if anew or not self._session or not session.is_like(self._session):
            self._session = session
        self._k = self.k.value
        self._go_on()

    def _go_on(self) -> None:
        """Show the wanted result if it is there, and keep the worker busy."""
        if not (session := self._session):
            return
        if result := session.results.get(self._k):
            self._show(session.source, result)
        self._set_busy(not result)
        if not self._worker and (k := session.next_k(self._k)) is not None:
            self._worker = FunctionWorker(session.compute, k, partial(self._report, session, k))
            self._worker.returned.connect(partial(session.keep, k))
            self._worker.errored.connect(partial(self._fail, session))
            self._worker.finished.connect(self._finish)
            self._worker.start()

    def _report(self, session: Session, k: int, done: int, total: int) -> None:
        """Pass on the worker thread's progress, and end it here if it is in the way."""
        if session is not self._session or (k != self._k and self._k not in session.results):
            raise CancelledError
        self._set_progress(session, k, done, total)

    @ensure_main_thread
    def _set_progress(self, session: Session, k: int, done: int, total: int) -> None:
        if (session, k) == (self._session, self._k) and k not in session.results:
            self.progress.max, self.progress.value = total, done

    def _set_busy(self, busy: bool) -> None:
        self.stop.enabled, self.progress.max, self.progress.value = busy, int(not busy), 0

    def _finish(self, *_: object) -> None:
        self._worker = None
        self._go_on()

    def _fail(self, session: Session, error: Exception) -> None:
        if session is self._session and not isinstance(error, CancelledError):
            self._end(str(error) if isinstance(error, FarcutError) else repr(error))

    def _end(self, reason: str) -> None:
        self._session = None
        self._set_busy(False)
        self.status.native.setPlainText(reason)

    def _show(self, source: Source, result: Result) -> None:
        if self._shown and self._shown[1] is result:
            return
        if layer := self._layer_to_reuse(source):
            layer.data = result.labels.copy()
        else:
            layer = self._viewer.add_layer(source.new_layer(result.labels.copy()))
        self._shown, self.save.enabled = (source, result, layer), True
        level = f"\nlevel {source.level} of the pyramid" * bool(source.level)
        self.status.native.setPlainText(f"{result.model}{level}")

    def _layer_to_reuse(self, source: Source) -> Labels | None:
        """The last result's layer will do, unless it is gone, of another image, the mask, or painted on."""
        if not self._shown:
            return None
        before, result, layer = self._shown
        is_free = layer in self._viewer.layers and layer != self.mask.value
        fits = before.pixels is source.pixels and before.scale == source.scale
        return layer if is_free and fits and np.array_equal(layer.data, result.labels) else None

    def _with_file(self, mode: str, use: Callable[[Path], None]) -> None:
        kinds = "Models (*.farcut);;All files (*)"
        try:
            if name := widgets.show_file_dialog(mode, "farcut model", "model.farcut", kinds):
                use(Path(name))
        except FarcutError as error:
            self.status.native.setPlainText(str(error))

    def _save(self, path: Path) -> None:
        assert self._shown
        self._shown[1].model.save(path)
        self.status.native.setPlainText(f"{self._shown[1].model}\nsaved as {path}")

    def _open(self, path: Path) -> None:
        self._loaded = load(path)
        self.method.reset_choices()
        self.method.value = _LOADED
        if self.image.value is not None:
            self.slices.value = len(self._loaded.spacing) < self.image.value.ndim
        self._ask(anew=True)


def _row(*buttons: widgets.PushButton) -> widgets.Container[Any]:
    return widgets.Container(widgets=buttons, layout="horizontal", labels=False)
