"""What a sweep prints when it ends: each ranking's runs, best first, and a method beside its baselines."""

from collections.abc import Sequence

from curvebench.suite.comparison import Entrant, difference, rankings
from curvebench.suite.record import Heading, Record
from curvebench.suite.text import aligned, interval, percent


def standings(finished: Sequence[Record], failed: Sequence[tuple[Heading, str]]) -> str:
    """The time is the run's own, so it compares only runs on one machine."""
    sections: dict[str, list[list[str]]] = {}

    def rows(heading: Heading) -> list[list[str]]:
        header = ["method", "seed", "run", f"{heading.ranking.protocol} F [95%]", "ms per image"]
        return sections.setdefault(heading.ranking.caption, [header])

    for run in sorted(finished, key=lambda run: -run.scores[run.ranking.protocol].f):
        score = run.scores[run.ranking.protocol]
        seconds = run.timings["network_per_image"] + run.timings["decoding_per_image"]
        result = f"{percent(score.f)} {interval(score.intervals['f'])}"
        rows(run).append([run.method, str(run.seed), run.name, result, f"{1000 * seconds:.0f}"])
    for heading, cause in failed:
        rows(heading).append([heading.method, str(heading.seed), heading.name, f"failed: {cause}", ""])
    return "\n\n".join(f"{title}\n{aligned(table)}" for title, table in sections.items())


def beside_baselines(own: Sequence[Record], trained: Sequence[Record], published: Sequence[Record]) -> str:
    """Each of the user's methods against every baseline in its ranking, with the paired interval."""
    sections = []
    for ranking in rankings(own):
        key, protocol = ranking[0].first.ranking.key, ranking[0].first.ranking.protocol
        others = [run for run in (*trained, *published) if run.ranking.key == key]
        vouched = {run.id for run in published}
        for entrant in ranking if others else []:
            rows = [["baseline", f"{protocol} F [95%]", "seeds", "from", "your lead [95%]", "verdict"]]
            for baseline in rankings(others, vouched)[0]:
                lead = difference(entrant, baseline, protocol)
                origin = "published" if baseline.first.id in vouched else "trained here"
                change = f"{100 * lead.value:+z.1f} {interval(lead.interval)}"
                seeds = str(len(baseline.runs))
                rows.append([baseline.first.method, _f(baseline, protocol), seeds, origin, change, lead.verdict])
            sections.append(f"{entrant.first.method}, {_f(entrant, protocol)}, beside the baselines\n{aligned(rows)}")
    return "\n\n".join(sections)


def _f(entrant: Entrant, protocol: str) -> str:
    return f"{percent(entrant.mean(protocol))} {interval(entrant.interval(protocol))}"
