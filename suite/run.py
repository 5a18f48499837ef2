"""One run, from its plan to its record: train, pick thresholds on held-out images, score once."""

import time
from dataclasses import asdict
from datetime import UTC, datetime

import torch
from filelock import FileLock
from torch import nn

from curvebench.common.backbone import Backbone
from curvebench.common.files import replacing
from curvebench.common.inference import Detector
from curvebench.common.paper import AnyPaper
from curvebench.suite.folders import data_root
from curvebench.suite.plan import Plan
from curvebench.suite.provenance import describe, packages, source_digest
from curvebench.suite.record import PICTURE, PREDICTIONS, RECORD, WEIGHTS, Record, Stored, read_record, write_record
from curvebench.suite.scoring import save_predictions, score_predictions
from curvebench.suite.thresholds import above, detect_all, pick
from curvebench.suite.tracking import LiveRun
from curvebench.suite.workshop import Reviewer, SharedWorkshop


def execute(plan: Plan) -> Stored:
    """A finished run is only read, and a killed one resumes."""
    live = LiveRun(plan.heading, plan.settings.options.tracking)
    with FileLock(plan.folder / ".lock"):
        if not plan.finished:
            write_record(_train_and_score(plan, live), plan.folder / RECORD)
    stored = read_record(plan.folder / RECORD)
    live.finish(stored)
    return stored


def starting_network(paper: AnyPaper, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    network = paper.network()
    for module in list(network.modules()):
        if isinstance(module, Backbone):
            module.load_imagenet(data_root() / "weights")
    return network


def _train_and_score(plan: Plan, live: LiveRun) -> Record:
    paper, heading, protocol = plan.settings.paper, plan.heading, plan.dataset.protocol
    network = starting_network(paper, heading.seed)
    reviewer = Reviewer(plan.heldout, protocol, plan.viewing, plan.hardware, plan.folder / PICTURE)
    source = source_digest(heading.paper, with_decoder=False)
    workshop = SharedWorkshop({"source": plan.training}, plan.recipe, source, reviewer, live)
    paper.train(network, workshop)
    with replacing(plan.folder / WEIGHTS) as scratch:
        torch.save(network.state_dict(), scratch)

    started = time.perf_counter()
    detector = Detector(paper, network, plan.viewing, plan.hardware)
    choice = pick(detector, plan.heldout, protocol, paper.thresholds)
    reviewer.draw(choice.predictions)
    predictions, decodings = choice.predictions, len(paper.thresholds)
    if heading.split == "test":
        detector, decodings = Detector(paper, network, plan.viewing, plan.hardware), 1
        predictions = above(detect_all(detector, plan.scored, [choice.decoding])[0], choice.min_score)
    save_predictions(plan.folder / PREDICTIONS, plan.scored, predictions)
    scoring = score_predictions(plan.folder / PREDICTIONS, plan.scored)

    timings = {
        "training": sum(stage.seconds for stage in workshop.stages.values()),
        "waiting_for_data": sum(stage.waiting_seconds for stage in workshop.stages.values()),
        "scoring": time.perf_counter() - started,
        "network_per_image": detector.network_seconds / len(plan.scored),
        "decoding_per_image": detector.decoding_seconds / len(plan.scored) / decodings,
    }
    return Record.model_validate(
        {
            **dict(heading),
            **dict(scoring),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "packages": packages(),
            "hardware": describe(plan.hardware),
            "parameters": sum(parameter.numel() for parameter in network.parameters()),
            "thresholds": {"decoding": choice.decoding, "min_score": choice.min_score, "heldout_f": choice.f},
            "timings": {name: round(seconds, 4) for name, seconds in timings.items()},
            "figures": workshop.figures,
            "stages": {name: asdict(history) for name, history in workshop.stages.items()},
        }
    )
