import numpy as np
import pytest
import torch
from helpers import box, iou, turned
from PIL import Image, ImageDraw

from curvebench.common import pixels
from curvebench.common.annotations import Scene, Word
from curvebench.common.crops import Augmentation, draw_crop, labels_under
from curvebench.common.errors import UserError
from curvebench.common.images import image_size, read_image
from curvebench.common.losses import dice_loss, masked_mean, with_hard_negatives
from curvebench.common.raster import paint

AUGMENTATION = Augmentation(128, (0.6, 1.6), 1.2, 30, 1.0, 0.0)
CPU = torch.device("cpu")


@pytest.mark.parametrize("zoom", [1, 6])
@pytest.mark.parametrize("index", range(6))
def test_pixels_and_polygons_move_together(tmp_path, index, zoom):
    word = turned(box(70, 60, 130, 90), 0.3) * zoom
    mask = np.zeros((150 * zoom, 200 * zoom), np.uint8)
    paint(mask, word, 255)
    Image.fromarray(mask).save(tmp_path / "a.png")
    scenes = [Scene("a", tmp_path / "a.png", (Word(word),))]
    crop = draw_crop(scenes, AUGMENTATION, 200, 0, index)
    white = pixels.Renderer(scenes, AUGMENTATION, 200, CPU)([crop])[0, 0].numpy() > 0.07
    labelled = np.zeros((128, 128), bool)
    paint(labelled, labels_under(scenes[0], crop.matrix, (128, 128)).words[0].polygon, True)
    assert (white & labelled).sum() / (white | labelled).sum() > 0.97


def test_a_sample_depends_only_on_the_seed_and_its_number(scenes):
    forward = [draw_crop(scenes, AUGMENTATION, 384, 5, index) for index in range(48)]
    for index in (47, 3, 30):
        assert (draw_crop(scenes, AUGMENTATION, 384, 5, index).matrix == forward[index].matrix).all()
    assert (draw_crop(scenes, AUGMENTATION, 384, 6, 0).matrix != forward[0].matrix).all()
    assert sorted(crop.scene for crop in forward[24:]) == list(range(24))
    assert all(np.linalg.det(crop.matrix[:, :2]) > 0 for crop in forward)  # never mirrored


def test_the_rule_for_words_that_a_crop_cuts(tmp_path):
    words = [Word(box(left, 0, left + 40, 10), "A") for left in (10, 80, 95, 120)] + [Word(box(0, 20, 40, 22), "A")]
    whole, half, sliver, thin = labels_under(Scene("a", tmp_path, tuple(words)), np.eye(2, 3), (100, 100)).words
    assert [(word.text, word.ignored) for word in (whole, half, sliver)] == [("A", False), (None, False), (None, True)]
    assert iou(half.polygon, words[1].polygon) == 1
    assert thin.ignored


def test_both_warps_agree(scenes):
    crop = draw_crop(scenes, AUGMENTATION, 384, 0, 0)
    image = torch.from_numpy(read_image(scenes[crop.scene].path))
    gap = pixels.warp_with_opencv(image, crop.matrix, 128) - pixels.warp_with_torch(image, crop.matrix, 128)
    assert gap.abs().mean() < 0.5


def test_the_cache_is_bounded_and_changes_nothing(scenes, monkeypatch):
    crops = [draw_crop(scenes, AUGMENTATION, 384, 0, index) for index in range(48)]
    roomy = pixels.Renderer(scenes, AUGMENTATION, 384, CPU)(crops)
    monkeypatch.setattr(pixels, "HOST_CACHE_BYTES", 1_000_000)
    render = pixels.Renderer(scenes, AUGMENTATION, 384, CPU)
    assert torch.equal(render(crops), roomy)
    assert 0 < sum(image.numel() for image, _ in render.cache.values()) <= 1_000_000


@pytest.mark.parametrize(
    ("name", "mode", "color"),
    [
        ("a.png", "L", 90),
        ("a.jpg", "CMYK", (165, 165, 165, 0)),
        ("a.png", "RGBA", (90, 90, 90, 255)),
        ("a.png", "I;16", 90 * 257),
        ("a.gif", "RGB", (90, 90, 90)),
        ("a.mpo", "RGB", (90, 90, 90)),
    ],
)
def test_any_kind_of_image_is_read_as_rgb(tmp_path, name, mode, color):
    Image.new(mode, (8, 6), color).save(tmp_path / name)
    assert read_image(tmp_path / name) == pytest.approx(np.full((6, 8, 3), 90), abs=1)


def test_exif_rotation_is_applied_only_to_images_labelled_as_viewed(tmp_path):
    image, exif = Image.new("RGB", (32, 16)), Image.Exif()
    ImageDraw.Draw(image).rectangle((0, 0, 7, 7), "white")
    exif[274] = 6
    image.save(tmp_path / "a.jpg", exif=exif)
    stored, viewed = read_image(tmp_path / "a.jpg"), read_image(tmp_path / "a.jpg", as_viewed=True)
    assert stored.shape[:2] == image_size(tmp_path / "a.jpg") == (16, 32)
    assert viewed.shape[:2] == image_size(tmp_path / "a.jpg", as_viewed=True) == (32, 16)
    assert min(stored[3, 3, 0], viewed[3, 12, 0]) > 200


def test_a_truncated_image_is_named(scenes, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(scenes[0].path.read_bytes()[:3000])
    with pytest.raises(UserError, match=r"cut\.jpg.*truncated"):
        read_image(tmp_path / "cut.jpg")


def test_hard_negatives_are_the_worst_valid_ones():
    difficulty = torch.arange(16.0).view(1, 4, 4)
    mined = with_hard_negatives(difficulty, difficulty == 0, difficulty != 15, 3)
    assert difficulty[mined].tolist() == [0, 12, 13, 14]


def test_losses_have_their_values_and_survive_empty_masks():
    predicted, true = torch.tensor([[[0.5, 0.5]]]), torch.tensor([[[True, False]]])
    assert dice_loss(predicted, true, torch.ones_like(true)).item() == pytest.approx(1 - 1 / 1.5, abs=1e-3)
    assert dice_loss(predicted, true, torch.zeros_like(true)) == masked_mean(predicted, torch.zeros_like(true)) == 0


def test_both_ways_of_colouring_agree():
    random = np.random.default_rng(0)
    image, colors = torch.from_numpy(random.integers(0, 256, (2, 5, 7, 3), np.uint8)), random.random((2, 3, 4))
    assert torch.allclose(pixels.normalise(image, colors), pixels.normalise(image.float(), colors), atol=1e-5)
