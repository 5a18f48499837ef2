"""One self-contained page of the worst images, by kind of error."""

import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path

from PIL import Image

from curvebench.common.annotations import Detection, Scene
from curvebench.common.files import replacing
from curvebench.protocols import Evaluator
from curvebench.protocols.mistakes import KINDS
from curvebench.suite.drawing import FOUND, TRUE, draw
from curvebench.suite.text import interval, percent

WORST, SIDE, WORDS_NAMED = 6, 640, 8
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{font: 16px/1.4 system-ui, sans-serif; max-width: 75rem; margin: 2rem auto; padding: 0 1rem}}
h1 {{font-size: 1.4rem}} td, th {{padding: .1rem 1.5rem .1rem 0; text-align: left}}
div {{display: grid; grid-template-columns: repeat(auto-fill, minmax(20rem, 1fr)); gap: 1rem}}
figure {{margin: 0; overflow-wrap: anywhere}} img {{width: 100%; height: 20rem; object-fit: contain; background: #eee}}
</style>
<h1>{title}</h1>
<p>{scores}. Each picture shows only its kind of error: words in green, detections in pink.</p>
<table><tr><th>Kind<th>Words<th>Detections<th>Meaning{rows}</table>
{sections}
</html>
"""


def write_report(path: Path, title: str, scenes: Sequence[Scene], predictions: Sequence[Sequence[Detection]]) -> None:
    evaluator = Evaluator([scene.words for scene in scenes], predictions)
    score, (words, detections) = evaluator.score("iou"), evaluator.mistakes()
    rows, sections = [], []
    for kind, meaning in KINDS.items():
        counts = [(true.count(kind), found.count(kind)) for true, found in zip(words, detections, strict=True)]
        true_total, found_total = map(sum, zip(*counts, strict=True))
        rows.append(f'<tr><td><a href="#{kind}">{kind}</a><td>{true_total}<td>{found_total}<td>{meaning}')
        worst = sorted((i for i, pair in enumerate(counts) if any(pair)), key=lambda i: -sum(counts[i]))[:WORST]
        figures = "".join(_figure(kind, scenes[i], words[i], predictions[i], detections[i]) for i in worst)
        sections.append(f'<h2 id="{kind}">{kind.title()}</h2><div>{figures or "None."}</div>')
    scores = (
        f"Under iou, on {len(scenes)} images: precision {percent(score.precision)}, recall {percent(score.recall)}, "
        f"F {percent(score.f)} {interval(score.intervals['f'])}"
    )
    page = PAGE.format(title=escape(title), scores=scores, rows="".join(rows), sections="\n".join(sections))
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def _figure(
    kind: str, scene: Scene, true: Sequence[str | None], detections: Sequence[Detection], found: Sequence[str | None]
) -> str:
    words = [word for word, its in zip(scene.words, true, strict=True) if its == kind]
    wrong = [detection for detection, its in zip(detections, found, strict=True) if its == kind]
    outlines = [(word.polygon, TRUE) for word in words] + [(detection.polygon, FOUND) for detection in wrong]
    jpeg = io.BytesIO()
    Image.fromarray(draw(scene, outlines, SIDE)).save(jpeg, "JPEG", quality=80)
    texts = [word.text for word in words if word.text]
    named = " · ".join(texts[:WORDS_NAMED]) + " …" * (len(texts) > WORDS_NAMED)
    name, source = escape(scene.name), f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    caption = f"<b>{name}</b>: {len(words) or len(wrong)} {kind}. {escape(named)}"
    return f'<figure><img alt="{name}" src="{source}"><figcaption>{caption}</figcaption></figure>'
