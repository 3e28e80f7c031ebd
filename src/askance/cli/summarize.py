"""`askance summarize`."""

from pathlib import Path
from typing import Annotated

import typer

from askance.cli.options import Events, option


def summarize(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A table that `predict` wrote.")],
    output: Annotated[
        Path | None,
        option("FILE", "Write the summary to a .csv, .tsv or .jsonl file.", "-o", "--output"),
    ] = None,
    episodes: Annotated[
        Path | None, option("FILE", "Write each episode to a table, or to an .eaf file for ELAN.")
    ] = None,
    events: Events = None,
    onset: Annotated[float, option("P", "The probability that an episode must reach.")] = 0.5,
    offset: Annotated[float, option("P", "The probability below which it is over.")] = 0.3,
    min_duration: Annotated[float, option("SECONDS", "The shortest episode.")] = 0.3,
    max_gap: Annotated[float, option("SECONDS", "The longest gap within one episode.")] = 0.25,
) -> None:
    """Sum up a table by person or by event, and find episodes.

    Frames that are not reliable count as missing. Corrections made in `askance view` are used.

    \b
    Example:
      askance summarize readings.csv -o people.csv --episodes episodes.csv
    """
    from askance.study.episodes import EpisodeRule
    from askance.study.summarize import summarize

    summarize(table, EpisodeRule(onset, offset, min_duration, max_gap), output, episodes, events)
