from pathlib import Path

import click

from edgeclust.cli.options import INPUT, MODELS, READER_KEYS, RECORDINGS, Options, taking
from edgeclust.cli.outputs import positive, say
from edgeclust.errors import UserError, needs_extra

ALERTS_PER_WEEK = 1.0


@click.command("tune")
@click.argument("files", nargs=-1, required=True, type=INPUT)
@click.option(
    "--truth",
    type=click.Choice(["classes", "anomalies"]),
    help="What the labels mark. By default 0 and 1 mark anomalies.",
)
@click.option(
    "--alerts-per-week", type=positive, metavar="N", help="For each source; 1 if there is no label."
)
@click.option(
    "--trials", type=click.IntRange(1), default=40, show_default=True, help="To run here."
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="For another search.")
@click.option("--storage", metavar="URL|FILE", help="Where workers share a study.")
@taking(MODELS, *RECORDINGS)
def command(
    options: Options,
    files: tuple[Path, ...],
    truth: str | None,
    alerts_per_week: float | None,
    trials: int,
    seed: int | None,
    storage: str | None,
) -> None:
    """Search algorithms and parameters on a recording, and print a configuration.

    edgeclust tune history.csv --label activity
    """
    with needs_extra("tune"):
        from edgeclust.evaluation import tuning
    from edgeclust.evaluation.goals import Goal, implied_by
    from edgeclust.evaluation.space import Space
    from edgeclust.runtime.replay.trials import Trials, fingerprint

    given, settings = options.given, options.load()
    if not all(path.is_file() for path in files):
        raise UserError("tune reads its input many times, so it needs files and not a pipe")
    if truth and (alerts_per_week or not given["label"]):
        raise UserError("--truth needs --label, and does not go with --alerts-per-week")
    if storage and seed is not None:
        raise UserError(
            "--seed does not go with --storage, whose workers must each search their own way"
        )
    name = options.table_stream(settings)
    stream = settings.streams[name]
    pinned = [key for key, _ in given["param"]] if given["algorithm"] or given["param"] else None
    reading = [given[key] for key in READER_KEYS]
    title = fingerprint(files, stream, settings.limits, reading, pinned, truth, alerts_per_week)
    study = tuning.open_study(storage, title, seed or 0)

    replays = Trials(settings, name, lambda: options.recording(files, settings))
    whole = replays.survey()
    if alerts_per_week or not given["label"]:
        goal = Goal("alerts", alerts_per_week or ALERTS_PER_WEEK)
    else:
        goal = Goal(truth or implied_by(whole.quality))
    space = Space(stream, pinned=pinned, sensitivity=goal.name != "classes")
    search = tuning.Tuning(name, space, goal, whole.last_row, replays.run)
    say(f"Tuning stream {name} for {goal}; 1 is best." + f" Study {title}." * bool(storage))
    search.search(study, trials, say)
    click.echo(tuning.as_toml(name, search.conclude(study, say)), nl=False)
