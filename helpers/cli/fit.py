"""The command that fits a lab's files."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .console import Repeated, say


def fit(
    model_name: Annotated[str, Argument(metavar="MODEL", help="A name, or your FILE.py[:NAME].")],
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, folders or patterns.")],
    column: Annotated[Repeated, Option(metavar="OURS=THEIRS", help="Name a column.")] = None,
    constant: Annotated[Repeated, Option(metavar="COLUMN=VALUE", help="Fill a column.")] = None,
    where: Annotated[
        Repeated, Option(metavar="COLUMN=VALUE", help="Keep these rows. Also !=, < and >.")
    ] = None,
    missing: Annotated[
        Repeated, Option(metavar="CODE", help="Marks a missed response. Also COLUMN=VALUE.")
    ] = None,
    one: Annotated[str | None, Option(metavar="LABEL", help="The choice that means 1.")] = None,
    time_unit: Annotated[str, Option(metavar="s|ms", help="Of response times.")] = "s",
    fix: Annotated[
        Repeated,
        Option(metavar="PARAMETER=VALUE", help="Hold at a number, or at each person's in a file."),
    ] = None,
    free: Annotated[Repeated, Option(metavar="PARAMETER", help="Estimate this one too.")] = None,
    bounds: Annotated[Repeated, Option(metavar="PARAMETER=LOW:HIGH", help="Search here.")] = None,
    vary: Annotated[
        Repeated, Option(metavar="PARAMETER=COLUMN", help="By condition, or by a '~ formula'.")
    ] = None,
    by: Annotated[Repeated, Option(metavar="COLUMN", help="Fit each session apart.")] = None,
    hierarchical: Annotated[bool, Option("--hierarchical", help="Shrink to the group.")] = False,
    intervals: Annotated[bool, Option("--intervals", help="Add 95% interval columns.")] = False,
    posterior: Annotated[bool, Option("--posterior", help="Sample the group's posterior.")] = False,
    between: Annotated[
        str | None, Option(metavar="FORMULA", help="Its group effects, as in '~ group + age'.")
    ] = None,
    people: Annotated[
        Path | None, Option(metavar="FILE", help="A row a person, with those columns.")
    ] = None,
    prior: Annotated[
        Repeated,
        Option(metavar="PARAMETER.TERM=NUMBERS", help="As in kappa.mean=-3.5:2 or kappa.sd=1."),
    ] = None,
    uncorrelated: Annotated[bool, Option("--uncorrelated", help="Hold correlations at 0.")] = False,
    limit: Annotated[int | None, Option(min=20, help="The most rounds of sampling.")] = None,
    starts: Annotated[int | None, Option(min=1, max=1000, help="Searches a person.")] = None,
    seed: Annotated[int, Option(min=0, help="Places starts, and sets draws.")] = 0,
    workers: Annotated[int | None, Option(min=1, help="Processes; by default as needed.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write estimates.csv and report.html here.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier results.")] = False,
) -> None:
    """Fit your files. Estimates go to standard output as CSV, all else to standard error."""
    import helpers as h
    from helpers.io import tables
    from helpers.io.reading import Reader

    from . import options

    if posterior:
        options.refuse("is not for --posterior.", hierarchical=hierarchical, starts=starts)
        settings = options.for_posterior(between, people, prior, uncorrelated, limit)
    else:
        reason = "is for a posterior. Add --posterior."
        options.refuse(reason, between=between, people=people, prior=prior)
        options.refuse(reason, limit=limit, uncorrelated=uncorrelated)
        settings = {"hierarchical": hierarchical, "starts": starts}
    if out:
        from helpers.display.report import FILES, GROUP_FILE

        written = [*FILES, GROUP_FILE] if posterior else FILES
        tables.check_free(out, written, overwrite)
    with redirect_stdout(sys.stderr):  # a user's model may print
        model = options.model(model_name)
        names, constants = options.pairs("column", column), options.pairs("constant", constant)
        reader = Reader(model, names, constants, where or [], missing or [], one, time_unit)
        trials = reader.read(paths)
        say(f"Files read: {len(reader.files):,}. Rows: {len(trials):,}.")
        for note in reader.notes:
            say(note)
        if vary:
            model = h.vary(model, trials, **options.varied(vary))
        estimate: Any = h.posterior if posterior else h.fit
        result = estimate(
            model,
            trials,
            fixed=options.fixed(fix),
            free=free or (),
            bounds=options.bounds(bounds),
            by=by or (),
            seed=seed,
            workers=workers,
            **settings,
        )
        table = result.table
        if intervals and not posterior:  # a posterior's table has them already
            ends = result.intervals(workers=workers)
            table = table.join(ends[ends.columns.difference(table.columns, sort=False)])
    fitted = table["ess" if posterior else "nll"].notna().sum()
    _summarise(result, fitted)
    if posterior:
        say(repr(result))
    # Before the report, so that the estimates survive whatever becomes of it.
    typer.echo(tables.to_csv(table).encode(), nl=False)
    if out:
        command = {"command": shlex.join(["choicebook", *sys.argv[1:]])}
        with redirect_stdout(sys.stderr):
            report = h.write_report(
                result, out, overwrite=overwrite, settings=command, workers=workers
            )
        others = ", group.csv" if posterior else ""
        say(f"Wrote {report}{others} and estimates.csv.")
    if not fitted:
        raise typer.Exit(1)


def _summarise(result: Any, fitted: int) -> None:
    table = result.table
    say(
        f"Fitted {fitted:,} of {len(table):,}, with "
        f"{table['n_missed'].sum():,} missed trials. Flagged: {(table['flags'] != '').sum():,}."
    )
    for flag, who in result.raised.items():
        say(f"  {who.sum():,} × {flag.text}")
