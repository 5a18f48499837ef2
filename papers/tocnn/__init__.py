"""TO-CNN (Prasad and Kong, ECCV 2018): a text detector that is fed by one that knows objects. See README.md."""

from dataclasses import dataclass
from typing import Literal

from pydantic import DirectoryPath, FilePath
from torch import Tensor, nn

from curvebench.common.annotations import Polygon
from curvebench.common.backbone import Backbone
from curvebench.common.errors import UserError
from curvebench.common.geometry import bounds, corners
from curvebench.common.necks import projection, upsample
from curvebench.common.paper import Labels, Workshop
from curvebench.common.supervision import Supervision
from curvebench.common.two_stage.detector import TwoStage
from curvebench.common.two_stage.heads import DenseHead, Network, OneLevel, rpn_head

STRIDE = 16
SHARES = (0.25, 0.5, 0.25)  # of the crops, for the three stages (ours)
TUNING_RATE = 0.3  # of the learning rate, in the third stage (ours)


class Stacked(nn.Module):
    """Two backbones. The object backbone's last map is added to the text backbone's at stride 16."""

    def __init__(self, objects: Backbone, text: Backbone) -> None:
        super().__init__()
        self.objects, self.text, self.channels = objects, text, text.channels
        self.junction = projection(objects.channels[3], text.channels[2])
        nn.init.constant_(self.junction.get_parameter("1.weight"), 0.1)  # the layers above expect ImageNet's features

    def forward(self, images: Tensor) -> list[Tensor]:
        knowledge, features = self.junction(self.objects(images)[3]), images
        levels: list[Tensor] = []
        for name, layer in self.text.body.items():
            features = layer(features)
            if name in self.text.body.return_layers:
                if len(levels) == self.text.levels[2]:
                    features = features + upsample(knowledge, features, "bilinear")
                levels.append(features)
        return [levels[level] for level in self.text.levels]


@dataclass(frozen=True, kw_only=True)
class FasterRCNN(TwoStage):
    """Detects text, and objects of the given categories."""

    categories: tuple[str, ...] = ()

    def network(self) -> Network:
        return self.around(Backbone(self.architecture))

    def around(self, backbone: Backbone | Stacked) -> Network:
        width = self.architecture.width
        trunk = nn.Sequential(backbone, OneLevel(backbone.channels, width))
        head = DenseHead(4 * width, STRIDE, width, 4 + 2 + len(self.categories))
        return Network(trunk, rpn_head(2 * width, self.anchors_per_cell), head, nn.Identity())

    def instances(self, labels: Labels) -> list[tuple[Polygon, int, float]]:
        things = [thing for thing in labels.things if thing.category in self.categories]
        boxed = [(corners(bounds(thing.polygon)), 2 + self.categories.index(thing.category), 1.0) for thing in things]
        return super().instances(labels) + [
            t for t in boxed if (t[0][2] > 1).all() and (t[0][0] < labels.size[::-1]).all()
        ]


@dataclass(frozen=True, kw_only=True)
class TOCNN(TwoStage):
    learns: Literal["objects", "text"]
    tune: bool
    object_images: DirectoryPath | None
    object_labels: FilePath | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.object_images is None) != (self.object_labels is None):
            raise UserError("paper.object_images=FOLDER and paper.object_labels=FILE go together.")

    def supervision(self, dataset: str) -> Supervision:
        files = (self.object_images, self.object_labels) if self.object_images and self.object_labels else None
        return Supervision("objects", files or "synth")

    def network(self) -> Network:
        return self.as_a(FasterRCNN).around(Stacked(Backbone(self.architecture), Backbone(self.architecture)))

    def train(self, network: Network, workshop: Workshop) -> None:
        (objects,) = (module.objects for module in network.modules() if isinstance(module, Stacked))
        scenes, text = workshop.data["objects"], self.as_a(FasterRCNN)
        categories = {thing.category for scene in scenes for thing in scene.things if self.learns == "objects"}
        if not categories and not any(scene.words for scene in scenes):
            raise UserError("paper.learns=text needs text labels, in a category named text, among the object labels.")
        first = self.as_a(FasterRCNN, categories=tuple(sorted(categories)))
        workshop.fit(first, first.around(objects), scenes, "objects", SHARES[0])
        objects.hold(True)
        workshop.fit(text, network, workshop.data["source"], "text", SHARES[1] if self.tune else 1 - SHARES[0])
        objects.hold(False)
        if self.tune:
            workshop.fit(text, network, workshop.data["source"], "both", SHARES[2], rate=TUNING_RATE)


PAPER = TOCNN
