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
from curvebench.suite.model import load_weights
from curvebench.suite.options import PaperBudget
from curvebench.suite.plan import Plan
from curvebench.suite.provenance import describe, packages
from curvebench.suite.record import (
    LEXICON,
    PICTURE,
    PREDICTIONS,
    RECORD,
    WEIGHTS,
    Record,
    Stored,
    read_record,
    write_record,
)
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


def starting_network(paper: AnyPaper, seed: int, start: Stored | None = None) -> nn.Module:
    torch.manual_seed(seed)
    network = paper.network()
    if start:
        load_weights(network, start)
    for module in [] if start else list(network.modules()):
        if isinstance(module, Backbone):
            module.load_imagenet(data_root() / "weights")
    return network


def _train_and_score(plan: Plan, live: LiveRun) -> Record:
    paper, heading, protocol = plan.settings.paper, plan.heading, plan.dataset.protocol
    budget, tuning = plan.settings.options.budget, plan.handout.tuning
    network = starting_network(paper, heading.seed, plan.start)
    reviewer = Reviewer(tuning, protocol, plan.tuning_viewing, plan.hardware, plan.folder / PICTURE, plan.handout.boxed)
    workshop = SharedWorkshop(plan, reviewer, live)
    if isinstance(budget, PaperBudget):
        for course in plan.courses:
            workshop.follow(paper, network, course)
    else:
        paper.train(network, workshop)
    with replacing(plan.folder / WEIGHTS) as scratch:
        torch.save(network.state_dict(), scratch)
    if lexicon := getattr(paper, "lexicon", None):
        (plan.folder / LEXICON).write_bytes(lexicon.read_bytes())

    started, predictions = time.perf_counter(), None
    if isinstance(budget, PaperBudget):
        thresholds = {"decoding": budget.decoding, "min_score": budget.min_score}
    else:
        detector, decodings = Detector(paper, network, plan.tuning_viewing, plan.hardware), len(paper.thresholds)
        choice = pick(detector, tuning, protocol, paper.thresholds, plan.handout.boxed)
        thresholds = {"decoding": choice.decoding, "min_score": choice.min_score, "heldout_f": choice.f}
        reviewer.draw(choice.predictions)
        predictions = choice.predictions if tuning is plan.scored else None
    if predictions is None:
        detector, decodings = Detector(paper, network, plan.viewing, plan.hardware), 1
        predictions = above(detect_all(detector, plan.scored, [thresholds["decoding"]])[0], thresholds["min_score"])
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
            "thresholds": thresholds,
            "timings": {name: round(seconds, 4) for name, seconds in timings.items()},
            "figures": workshop.figures,
            "stages": {name: asdict(history) for name, history in workshop.stages.items()},
        }
    )
