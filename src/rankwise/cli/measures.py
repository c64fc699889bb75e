from rankwise.cli.options import Output, Seed
from rankwise.cli.output import deliver


def measures(*, output: Output | None = None, seed: Seed = 0) -> None:
    """List the measures, steps and presets.

    Example: `rankwise measures --format markdown`
    """
    from rankwise.analyses.theory.listing import Listing

    deliver(output, lambda: Listing(settings={"seed": seed}))
