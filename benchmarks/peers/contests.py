"""Each step, ours and a peer's, on the same inputs, with a measure of how far their outputs agree."""

import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import cv2
import lanms
import numpy as np
import torch
from mmocr.evaluation.metrics import HmeanIOUMetric
from PIL import Image

from curvebench.common import rbox
from curvebench.common.annotations import Array, Detection, Scene, Word
from curvebench.common.crops import Augmentation, draw_crop, labels_under
from curvebench.common.geometry import is_simple, min_area_rectangle
from curvebench.common.images import image_size
from curvebench.common.inference import Viewing
from curvebench.common.nms import locality_aware_nms
from curvebench.common.paper import AnyPaper, Labels
from curvebench.common.pixels import Renderer
from curvebench.papers.psenet.decoder import expand_scales
from curvebench.protocols import Evaluator
from curvebench.suite.settings import read_settings
from peers import toolkits

Job = Callable[[], Any]
SEVEN_KERNELS = ("paper.kernels=7", "paper.min_scale=0.4")


class Contest(NamedTuple):
    peer: str
    theirs: Job
    ours: Job
    agreement: Callable[[Any, Any], float]
    """Of their output and ours, from 0 to 1."""
    measure: str


def f_between(theirs: Sequence[Sequence[Detection]], ours: Sequence[Sequence[Detection]]) -> float:
    return Evaluator([[Word(found.polygon) for found in image] for image in theirs], ours).at_iou(0.5).f


def overlap(theirs: Sequence[Any], ours: Sequence[Any]) -> float:
    """The pooled IoU of masks, theirs averaged down to the size of ours."""
    shared = total = 0
    for large, small in zip(theirs, ours, strict=True):
        mask = cv2.resize(np.float32(large).squeeze(), small.shape[::-1], interpolation=cv2.INTER_AREA) > 0.5
        shared, total = shared + (mask & small.numpy()).sum(), total + (mask | small.numpy()).sum()
    return shared / total


def detections(sample: Any) -> list[Detection]:
    return [Detection(np.reshape(polygon, (-1, 2)).astype(float), 1.0) for polygon in sample.pred_instances.polygons]


@dataclass
class Contests:
    scenes: Sequence[Scene]
    stride: int
    """Of our maps. MMOCR's are at stride 1."""

    def paper(self, name: str, *overrides: str) -> Any:
        return read_settings([f"paper={name}", f"budget.architecture.stride={self.stride}", *overrides]).paper

    def labels(self, viewing: Viewing) -> list[Labels]:
        made = []
        for scene in self.scenes:
            size, padded = viewing.fitted(original := image_size(scene.path))
            made.append(labels_under(scene, np.eye(2, 3) * np.divide(size, original)[::-1, None], padded))
        return made

    def augmentation(self, cached: bool) -> Contest:
        """To a normalised crop and its polygons."""
        ranges, cpu = Augmentation(800, (0.7, 1.3), 1.1, 20, 0.85, 0.25), torch.device("cpu")
        pipeline, normalise = (
            toolkits.pipeline("textsnake"),
            toolkits.built(toolkits.config("textsnake").model.data_preprocessor),
        )
        annotations, warm = list(map(toolkits.annotation, self.scenes)), Renderer(self.scenes, ranges, 800, cpu)

        def theirs() -> list[Any]:
            np.random.seed(0)  # noqa: NPY002 (MMOCR draws from the global generator)
            crops = (pipeline(dict(annotation)) for annotation in annotations)
            return [normalise({name: [part] for name, part in crop.items()}, True)["inputs"].shape for crop in crops]

        def ours() -> list[Any]:
            render, shapes = warm if cached else Renderer(self.scenes, ranges, 800, cpu), []
            for index in range(len(self.scenes)):
                crop = draw_crop(self.scenes, ranges, 800, 0, index)
                labels_under(self.scenes[crop.scene], crop.matrix, (800, 800))
                shapes.append(render([crop]).shape)
            return shapes

        return Contest("MMOCR", theirs, ours, lambda a, b: float(np.mean(np.equal(a, b))), "same shapes")

    def targets(
        self, paper: AnyPaper, loss: str, their_mask: Callable[[Any], Any], our_mask: Callable[[Any], Any]
    ) -> Contest:
        labels, module = self.labels(Viewing(640, square=True)), toolkits.built({"type": loss})
        samples = [toolkits.sample(image.words, image.size) for image in labels]
        return Contest(
            "MMOCR",
            lambda: [their_mask(module._get_target_single(sample)) for sample in samples],
            lambda: [our_mask(paper.encode(image)[0]) for image in labels],
            overlap,
            "IoU of the masks",
        )

    def textsnake_targets(self) -> Contest:
        return self.targets(self.paper("textsnake"), "TextSnakeModuleLoss", lambda t: t[0], lambda t: t.region)

    def psenet_targets(self) -> Contest:
        paper = self.paper("psenet", *SEVEN_KERNELS)
        return self.targets(paper, "PSEModuleLoss", lambda t: (t[0][3] > 0) * t[1], lambda t: t.kernels[3] & t.valid)

    def dbnet_targets(self) -> Contest:
        return self.targets(self.paper("dbnet"), "DBModuleLoss", lambda t: t[3], lambda t: t.near_text)

    def east_targets(self, source: Path) -> Contest:
        """`source` is the `dataset.py` of SakuraRiven/EAST. Both sides get quadrilaterals, without the ignored ones."""
        paper, make, blank = (
            self.paper("east"),
            runpy.run_path(str(source))["get_score_geo"],
            Image.new("L", (640, 640)),
        )
        labels = [
            replace(image, words=[Word(rbox.as_quadrilateral(w.polygon)) for w in image.words if not w.ignored])
            for image in self.labels(Viewing(640, square=True))
        ]
        rows = [np.reshape([word.polygon for word in image.words], (-1, 8)) for image in labels]
        rest = [[(np.ones(len(row)), 0.25, 640), (0.25, 640)][make.__code__.co_argcount == 4] for row in rows]
        return Contest(
            "SakuraRiven/EAST",
            lambda: [make(blank, row, *more)[0] for row, more in zip(rows, rest, strict=True)],
            lambda: [paper.encode(image)[0].core for image in labels],
            overlap,
            "IoU of the masks",
        )

    def decoding(self, paper: AnyPaper, labels: Sequence[Labels], theirs: Job) -> Contest:
        """Each side decodes its own targets."""
        maps = [paper.ideal(paper.encode(image)[0]) for image in labels]
        return Contest("MMOCR", theirs, lambda: [paper.decode(m, 0.5) for m in maps], f_between, "F between the two")

    def textsnake_decoding(self) -> Contest:
        labels = self.labels(Viewing(1333, short_side=736))
        loss, decoder = (toolkits.built({"type": f"TextSnake{part}"}) for part in ("ModuleLoss", "Postprocessor"))
        maps = []
        for image in labels:
            text, _, line, radius, sin, cos = loss._get_target_single(toolkits.sample(image.words, image.size))
            maps.append(torch.from_numpy(np.stack([20.0 * text - 10, 20.0 * line - 10, sin, cos, radius], dtype="f")))

        def theirs() -> list[list[Detection]]:
            return [detections(decoder.get_text_instances(m.clone(), toolkits.sample([], (0, 0)))) for m in maps]

        return self.decoding(self.paper("textsnake"), labels, theirs)

    def psenet_decoding(self) -> Contest:
        """MMOCR's search is in its compiled extension. It is handed the result for nothing, so this flatters it."""
        labels = self.labels(Viewing(8192, short_side=736))
        loss, decoder = (toolkits.built({"type": f"PSE{part}"}) for part in ("ModuleLoss", "Postprocessor"))
        kept = ([word for word in image.words if not word.ignored] for image in labels)
        kernels = [
            loss._get_target_single(toolkits.sample(w, image.size))[0] > 0
            for w, image in zip(kept, labels, strict=True)
        ]
        smallest_first = [kernel.flip(0).numpy() for kernel in kernels]
        searched = [
            expand_scales(cv2.connectedComponents(k[0].view(np.uint8), connectivity=4)[1], k) for k in smallest_first
        ]
        logits = [20.0 * kernel - 10 for kernel in kernels]

        def theirs() -> list[list[Detection]]:
            with patch("mmocr.models.textdet.postprocessors.pse_postprocessor.contour_expand", side_effect=searched):
                return [detections(decoder.get_text_instances(m, toolkits.sample([], (0, 0)))) for m in logits]

        return self.decoding(self.paper("psenet", *SEVEN_KERNELS), labels, theirs)

    def locality_aware_nms(self) -> Contest:
        """Each word's rectangle from every cell of its core, with noise, in row order."""
        paper, random, candidates = self.paper("east"), np.random.default_rng(0), []
        for image in self.labels(Viewing(512)):
            maps = paper.ideal(paper.encode(image)[0])
            rows, columns = np.nonzero(maps[0])
            geometry = maps[1:, rows, columns] * random.uniform(0.95, 1.05, (5, len(rows)))
            corners = rbox.rbox_corners(np.stack([columns, rows], axis=1) + 0.5, geometry) * rbox.STRIDE
            candidates.append(np.column_stack([corners.reshape(-1, 8), random.uniform(0.8, 1, len(rows))]).astype("f"))

        def listed(rows: Array) -> list[Detection]:
            return [Detection(row[:8].reshape(4, 2).astype(float), 1.0) for row in rows]

        return Contest(
            f"lanms, {np.mean(list(map(len, candidates))):.0f} candidates",
            lambda: [lanms.merge_quadrangle_n9(rows, 0.2) for rows in candidates],
            lambda: [locality_aware_nms(rows[:, :8].reshape(-1, 4, 2), rows[:, 8], 0.2, 3000) for rows in candidates],
            lambda theirs, ours: f_between(list(map(listed, theirs)), ours),
            "F between the two",
        )

    def scoring(self, dense: bool) -> Contest:
        """Of what MMOCR's TextSnake decoder finds, shifted: as traced, with hundreds of vertices, or as rectangles."""
        truth = [
            [w for w in image.words if is_simple(w.polygon)] for image in self.labels(Viewing(1333, short_side=736))
        ]
        traced = (
            [word.polygon + 4 for word in image if is_simple(word.polygon)]
            for image in self.textsnake_decoding().theirs()
        )
        found = [[Detection(p if dense else min_area_rectangle(p), 1.0) for p in image] for image in traced]
        samples = [
            {
                "gt_instances": {
                    "polygons": [w.polygon.ravel() for w in words],
                    "ignored": np.array([w.ignored for w in words], bool),
                },
                "pred_instances": {"polygons": [word.polygon.ravel() for word in image], "scores": np.ones(len(image))},
            }
            for words, image in zip(truth, found, strict=True)
        ]

        def theirs() -> float:
            metric = HmeanIOUMetric(pred_score_thrs={"start": 0.3, "stop": 0.35, "step": 0.1})
            metric.process([], samples)
            with patch("mmocr.evaluation.metrics.hmean_iou_metric.MMLogger"):
                return metric.compute_metrics(metric.results)["hmean"]

        return Contest(
            "MMOCR",
            theirs,
            lambda: Evaluator(truth, found).at_iou(0.5).f,
            lambda a, b: 1 - abs(a - b),
            "1 - the gap in F",
        )
