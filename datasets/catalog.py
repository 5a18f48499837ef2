"""The named datasets: where their files lie under the data root, and where those come from."""

from typing import NamedTuple

from curvebench.common.errors import UserError
from curvebench.datasets.formats.layout import Layout

BOX = "https://universityofadelaide.box.com/shared/static/"
RRC = "https://rrc.cvc.uab.es/downloads/"


class Archive(NamedTuple):
    file: str
    """Its name in the dataset's folder, where a copy may be put by hand."""
    url: str
    md5: str | None = None
    into: str = ""
    """The folder that it unpacks into, for archives without one of their own."""
    by_hand: bool = False
    """`url` is then a page to visit."""


class Part(NamedTuple):
    """A split's images or labels."""

    places: tuple[str, ...]
    """Paths in the dataset's folder. The first that exists is read."""
    archive: Archive


class SplitSource(NamedTuple):
    images: Part
    labels: Part
    size: int
    """Images in the official release."""
    subset: str | None = None


class Source(NamedTuple):
    protocol: str
    rectangles: bool
    """Whether the labels are quadrilaterals, so that outlines should be reported as rectangles."""
    splits: dict[str, SplitSource]
    layout: Layout | None = None


def _flat(name: str, md5: str | None, *other_places: str) -> Part:
    return Part((name, *other_places), Archive(f"{name}.zip", f"{RRC}{name}.zip", md5, name))


ICDAR2013_CHARACTERS = _flat("Challenge2_Training_Task2_GT", None)


def _ctw(place: str, older: str, key: str, md5: str | None, into: str = "") -> Part:
    return Part((place, f"ctw1500/{older}", older), Archive(f"{place}.zip", f"{BOX}{key}.zip", md5, into))


def _mlt(name: str) -> Part:
    return Part((name,), Archive(f"{name}.zip", "https://rrc.cvc.uab.es/?ch=8", None, name, by_hand=True))


def _total_text(split: str, count: int, *label_places: str) -> SplitSource:
    images = Archive("totaltext.zip", f"{BOX}8xro7hnvb0sqw5e5rxm73tryc59j6s43.zip", "5b56d71a4005a333cf200ff35ce87f75")
    labels = Archive(
        "txt_format.zip", f"{BOX}2vmpvjb48pcrszeegx2eznzc4izan4zf.zip", "53377a83420b4a0244304467512134e8", "txt_format"
    )
    places = tuple(f"{place}{split}" for place in label_places)
    return SplitSource(Part((f"Images/{split}",), images), Part(places, labels), count)


def _one_archive(archive: Archive, images: str, labels: str, count: int) -> SplitSource:
    return SplitSource(Part((images,), archive), Part((labels,), archive), count)


TD500 = Archive("MSRA-TD500.zip", "http://www.iapr-tc11.org/dataset/MSRA-TD500/MSRA-TD500.zip")
SVT = Archive("svt.zip", "http://www.iapr-tc11.org/dataset/SVT/svt.zip", "42d19160010d990ae6223b14f45eff88")
SYNTHTEXT = Archive(
    "SynthText.zip",
    "https://www.robots.ox.ac.uk/~vgg/data/scenetext/",
    "8ae0309c80ff882f9d6ba5ea62cdb556",
    by_hand=True,
)
COCO_IMAGES = Part(
    ("train2014",),
    Archive("train2014.zip", "http://images.cocodataset.org/zips/train2014.zip", "0da8c0bd3d6becc4dcb32757491aca88"),
)
COCO_LABELS = Part(
    ("cocotext.v2.json",),
    Archive(
        "cocotext.v2.zip",
        "https://github.com/bgshih/cocotext/releases/download/dl/cocotext.v2.zip",
        "5e39f7d6f2f11324c6451e63523c440c",
    ),
)

CATALOG = {
    "totaltext": Source(
        "deteval",
        False,
        {
            "train": _total_text("Train", 1255, "txt_format/", "", "Groundtruth/Polygon/"),
            "test": _total_text("Test", 300, "Groundtruth/Polygon/", "txt_format/", ""),
        },
    ),
    "ctw1500": Source(
        "ctw1500",
        False,
        {
            "train": SplitSource(
                _ctw(
                    "train_images",
                    "train/text_image",
                    "py5uwlfyyytbb2pxzq9czvu6fuqbjdh8",
                    "f1453464b764343040644464d5c0c4fa",
                ),
                _ctw(
                    "ctw1500_train_labels",
                    "train/text_label_curve",
                    "jikuazluzyj4lq6umzei7m2ppmt3afyw",
                    "d9ba721b25be95c2d78aeb54f812a5b1",
                ),
                1000,
            ),
            "test": SplitSource(
                _ctw(
                    "test_images",
                    "test/text_image",
                    "t4w48ofnqkdw7jyc4t11nsukoeqk9c3d",
                    "79103fd77dfdd2c70ae6feb3a2fb4530",
                ),
                _ctw("test_labels", "test/text_label_curve", "ys234cg1rtgke051hu33lbm5ri0bvxr0", None, "test_labels"),
                500,
            ),
        },
    ),
    "icdar2015": Source(
        "iou",
        True,
        {
            "train": SplitSource(
                _flat("ch4_training_images", "c51cbace155dcc4d98c8dd19d378f30d"),
                _flat("ch4_training_localization_transcription_gt", "3bfaf1988960909014f7987d2343060b"),
                1000,
            ),
            "test": SplitSource(
                _flat("ch4_test_images", "97e4c1ddcf074ffcc75feff2b63c35dd"),
                _flat("Challenge4_Test_Task4_GT", "8bce173b06d164b98c357b0eb96ef430", "Challenge4_Test_Task1_GT"),
                500,
            ),
        },
        Layout("quad", text=True),
    ),
    "icdar2013": Source(
        "deteval-ic13",
        True,
        {
            "train": SplitSource(
                _flat("Challenge2_Training_Task12_Images", "a443b9649fda4229c9bc52751bad08fb"),
                _flat("Challenge2_Training_Task1_GT", "f3a425284a66cd67f455d389c972cce4"),
                229,
            ),
            "test": SplitSource(
                _flat("Challenge2_Test_Task12_Images", "af2e9f070c4c6a1c7bdb7b36bacf23e3"),
                _flat("Challenge2_Test_Task1_GT", "3191c34cd6ac28b60f5a7db7030190fb"),
                233,
            ),
        },
        Layout("box", text=True),
    ),
    "mlt2017": Source(
        "iou",
        True,
        {
            "train": SplitSource(
                _mlt("ch8_training_images"), _mlt("ch8_training_localization_transcription_gt_v2"), 7200
            ),
            "test": SplitSource(
                _mlt("ch8_validation_images"), _mlt("ch8_validation_localization_transcription_gt_v2"), 1800
            ),
        },
        Layout("quad", script=True, text=True),
    ),
    "td500": Source(
        "td500",
        True,
        {
            "train": _one_archive(TD500, "MSRA-TD500/train", "MSRA-TD500/train", 300),
            "test": _one_archive(TD500, "MSRA-TD500/test", "MSRA-TD500/test", 200),
        },
    ),
    "svt": Source(
        "iou",
        True,
        {
            "train": _one_archive(SVT, "svt1/img", "svt1/train.xml", 100),
            "test": _one_archive(SVT, "svt1/img", "svt1/test.xml", 249),
        },
    ),
    "cocotext": Source(
        "iou",
        False,
        {
            "train": SplitSource(COCO_IMAGES, COCO_LABELS, 43686, "train"),
            "test": SplitSource(COCO_IMAGES, COCO_LABELS, 10000, "val"),
        },
    ),
    "synthtext": Source("iou", True, {"train": _one_archive(SYNTHTEXT, "SynthText", "SynthText/gt.mat", 858750)}),
}
NAMES = ("synth", *CATALOG, "custom")


def check_name(name: str) -> str:
    if name not in NAMES:
        raise UserError(f"Unknown dataset '{name}'. Choose from: {', '.join(NAMES)}.")
    return name
