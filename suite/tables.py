"""The tables that papers print, from records."""

from collections.abc import Iterator, Sequence

import numpy as np

from curvebench.suite.comparison import MAX_SHOWN, Entrant, ablation_pairs, difference
from curvebench.suite.figures import milliseconds, read_figures, reported
from curvebench.suite.formats import Table
from curvebench.suite.text import interval, percent


def ranking_tables(ranking: Sequence[Entrant]) -> Iterator[tuple[str, Table]]:
    """One ranking's tables by name, without those that would be empty."""
    best, own = headline(ranking), ranking[0].first.ranking.protocol
    made = {
        "scores": scores(best),
        **{"leads" if name == own else f"leads-{name}": leads(best, name) for name in _own_and_iou(ranking)},
        "published": published(best),
        "protocols": protocols(best),
        "slices": slices(best),
        "ablations": ablations(ranking),
        "labels": labels(ranking),
    }
    return ((name, table) for name, table in made.items() if table.rows)


def _own_and_iou(ranking: Sequence[Entrant]) -> list[str]:
    return list(dict.fromkeys([ranking[0].first.ranking.protocol, "iou"]))


def _caption(ranking: Sequence[Entrant], text: str) -> str:
    return f"{ranking[0].first.ranking.caption}. {text}"


def _with_interval(entrant: Entrant, protocol: str) -> str:
    return f"{percent(entrant.mean(protocol))} {interval(entrant.interval(protocol))}"


def headline(ranking: Sequence[Entrant]) -> list[Entrant]:
    """Without the variants that the table of ablations shows."""
    with_default = {entrant.first.paper for entrant in ranking if not entrant.first.variant}
    return [entrant for entrant in ranking if not (entrant.first.variant and entrant.first.paper in with_default)]


def scores(ranking: Sequence[Entrant]) -> Table:
    protocol = ranking[0].first.ranking.protocol
    others = [name for name in ("iou", "e2e") if name != protocol and any(name in e.first.scores for e in ranking)]
    rows = []
    for entrant, below in zip(ranking, [*ranking[1:], None], strict=True):
        run, spread, speed = entrant.first, entrant.spread(protocol), milliseconds(entrant.first)
        rows.append(
            [
                run.method,
                *(percent(entrant.mean(protocol, measure)) for measure in ("precision", "recall")),
                _with_interval(entrant, protocol),
                *(percent(entrant.mean(name)) if name in run.scores else "" for name in others),
                str(len(entrant.runs)) + ("" if spread is None else f", range {percent(spread)}"),
                difference(entrant, below, protocol).verdict if below else "",
                f"{run.parameters / 1e6:.1f}",
                *(("", "") if speed is None else (f"{speed.network:.0f}", f"{speed.decoding:.1f}")),
            ]
        )
    header = ["Method", "P", "R", "F [95%]", *(f"F ({name})" for name in others), "Seeds", "Lead over next"]
    text = f"Scores under {protocol}, in percent, with bootstrap intervals over {len(ranking[0].first.images)} images."
    if timed := next(filter(None, (milliseconds(entrant.first) for entrant in ranking)), None):
        text += f" Milliseconds per image at {ranking[0].first.long_side} px on {timed.device}."
    return Table(_caption(ranking, text), [*header, "Params (M)", "Net (ms)", "Decode (ms)"], rows)


def leads(ranking: Sequence[Entrant], protocol: str) -> Table:
    """Every pair, since a lead over the next says nothing of the one after. Empty for fewer than three methods."""
    ranked = sorted(ranking, key=lambda entrant: -entrant.mean(protocol))[:MAX_SHOWN]

    def lead(one: Entrant, other: Entrant) -> str:
        found = difference(one, other, protocol)
        return f"({percent(found.value)})" if found.verdict == "unresolved" else percent(found.value)

    rows = [
        [str(k), one.first.method, percent(one.mean(protocol)), *[""] * (k - 1), *(lead(one, e) for e in ranked[k:])]
        for k, one in enumerate(ranked, 1)
    ]
    header = ["Place", "Method", "F", *(str(k) for k in range(2, len(ranked) + 1))]
    text = f"Each method's lead in F under {protocol} over the method in each later place. In brackets: unresolved. "
    text += "Between two methods with one seed each, another seed could undo any lead."
    return Table(_caption(ranking, text), header, rows if len(rows) > 2 else [])


def published(ranking: Sequence[Entrant]) -> Table:
    protocol = ranking[0].first.ranking.protocol
    columns = ("f", "variant", "backbone", "extra_data", "protocol", "source")
    rows = [
        [entrant.first.title, _with_interval(entrant, protocol), *(row[column] or "?" for column in columns)]
        for entrant in ranking
        if not entrant.first.variant
        for row in reported(entrant.first.paper, entrant.first.dataset)
    ]
    header = ["Method", "Our F [95%]", "Published F", "Variant", "Backbone", "Extra data", "Protocol", "Source"]
    text = f"Our F under {protocol} beside F as published. The settings differ, so this is context, not a ranking."
    return Table(_caption(ranking, text), header, rows)


def protocols(ranking: Sequence[Entrant]) -> Table:
    names = [name for name in ranking[0].first.scores if all(name in entrant.first.scores for entrant in ranking)]
    means = np.array([[entrant.mean(name) for name in names] for entrant in ranking])
    places = np.stack([1 + np.searchsorted(np.sort(-column), -column) for column in means.T], axis=1)
    own = names.index(ranking[0].first.ranking.protocol)
    rows = [
        [entrant.first.method, *(percent(f) + f" ({p})" * int(p != at[own]) for f, p in zip(values, at, strict=True))]
        for entrant, values, at in zip(ranking, means, places, strict=True)
    ]
    text = f"F of the same predictions under each protocol. A place in brackets differs from that under {names[own]}."
    return Table(_caption(ranking, text), ["Method", *names], rows)


def slices(ranking: Sequence[Entrant]) -> Table:
    totals = {name: total for name, (_, total) in ranking[0].first.slices.items() if total}

    def recall(entrant: Entrant, name: str) -> str:
        return percent(sum(run.slices[name][0] for run in entrant.runs) / len(entrant.runs) / totals[name])

    rows = [[entrant.first.method, *(recall(entrant, name) for name in totals)] for entrant in ranking]
    header = ["Method", *(f"{name} ({total})" for name, total in totals.items())]
    return Table(_caption(ranking, "Recall under iou by kind of word, with the number of such words."), header, rows)


def ablations(ranking: Sequence[Entrant]) -> Table:
    protocols, rows = _own_and_iou(ranking), []
    for variant, default in ablation_pairs(ranking):
        row = [variant.first.title, variant.first.variant, *(percent(e.mean(protocols[0])) for e in (variant, default))]
        for found in (difference(variant, default, protocol) for protocol in protocols):
            row += [f"{100 * found.value:+z.1f} {interval(found.interval)}", found.verdict]
        rows.append(row)
    header = ["Method", "Variant", "F", "Default F", "Change [95%]", "Verdict"]
    header += (f"{column} ({name})" for name in protocols[1:] for column in ("Change", "Verdict"))
    text = (
        f"Each variant against its default on the same seeds, under {protocols[0]}, with a paired bootstrap interval."
    )
    return Table(_caption(ranking, text), header, rows)


def labels(ranking: Sequence[Entrant]) -> Table:
    """For the settings with hidden labels: every variant, with what it used and how good its pseudo-labels were."""
    protocols, by_count = _own_and_iou(ranking), any("by_count" in name for e in ranking for name in e.first.figures)

    def rounds(entrant: Entrant, measure: str) -> str:
        names = (name for name in entrant.first.figures if name.rpartition("/")[2].startswith(measure))
        return ", ".join(percent(float(np.mean([run.figures[name] for run in entrant.runs]))) for name in names)

    rows = [
        [
            entrant.first.method,
            entrant.first.supervision.rpartition(", and ")[2],
            *(_with_interval(entrant, name) for name in protocols),
            *(rounds(entrant, measure) for measure in ("precision", "recall")),
        ]
        for entrant in ranking
    ]
    header = ["Method", "Used", *(f"F ({name}) [95%]" for name in protocols), "Pseudo-label P", "Pseudo-label R"]
    how = "by each word's count of letters, an upper bound" if by_count else "against the hidden labels, at IoU 0.5"
    text = f"Every variant, and its pseudo-labels round by round, {how}."
    return Table(_caption(ranking, text), header, rows if any(row[-1] for row in rows) else [])


def ceilings() -> Table:
    rows = [
        [
            row["dataset"],
            row["method"],
            row["long_side"],
            percent(float(row["f50"])),
            percent(float(row["f75"])),
            row["note"],
        ]
        for row in read_figures("ceilings")
    ]
    text = "Ceilings: F when each method's own targets are decoded, with no network, on the test split."
    return Table(text, ["Dataset", "Method", "Long side", "F at IoU 0.5", "F at IoU 0.75", "Copy"], rows)
