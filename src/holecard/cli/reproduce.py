"""reproduce."""

from functools import partial

import holecard
from holecard.cli.options import NO_RULE_FLAGS, Force, Json, Out, RuleFlags, Seeds, Workers


def reproduce(
    name: str,
    /,
    *,
    seeds: Seeds = None,
    workers: Workers = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> int:
    """Run a published experiment again, and set its figures beside ours.

    Args:
        name: tutorial, perez-uribe or sutton-barto.
    """
    from holecard.cli import printing
    from holecard.published.api import reproduction_results
    from holecard.published.results import findings_table
    from holecard.storage.folder import new_path

    if flags.given():
        raise holecard.InputError(
            "A published experiment is played by its own rules. Leave the rule flags out, or use "
            "them with train and a preset: tutorial, perez-uribe or gymnasium."
        )
    work = partial(holecard.reproduce, name, seeds, workers=workers, force=force)
    done, out, status = printing.finished("Reproducing", work, out=out or new_path("reproduce"))
    if json:
        printing.print_json(reproduction_results(done) | {"out": str(out)})
    else:
        printing.print_table(findings_table(done.rows))
        printing.say_where(out)
    return status
