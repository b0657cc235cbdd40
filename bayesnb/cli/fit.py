"""`bayesnb fit`: stream files into a model, here or on a Dask cluster."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bayesnb.cli.terminal import progress, tell
from bayesnb.cli.training import features_and_labels, new_model, open_and_describe
from bayesnb.errors import InvalidValueError, show, show_all
from bayesnb.files.options import FileOptions, Roles
from bayesnb.files.survey import LabelledFile, Survey
from bayesnb.files.training import TrainingTable

SAMPLE_BYTES = 8_000_000


def run_fit(
    paths: Sequence[Path],
    roles: Roles,
    options: FileOptions,
    auto: bool,
    concentration: float | str,
    scheduler: str | None,
    output: Path,
) -> None:
    """Fit and save."""
    if scheduler is None:
        table = open_and_describe(paths, roles, options)
        model = new_model(table, auto, concentration)
        _stream(model, table, learns_settings=auto or concentration == "auto")
    else:
        with _connect(scheduler) as client, progress("Reading on the cluster", measured=False) as step:

            def survey_all(files: Sequence[LabelledFile]) -> Iterator[Survey]:
                return (future.result() for future in client.map(LabelledFile.survey, files, pure=False))

            table = open_and_describe(paths, roles, options, survey_all)
            step("Fitting on the cluster")
            model = new_model(table, auto, concentration).fit(*features_and_labels(table, table.to_dask()))
    if len(model.classes_) == 1:
        tell(f"Every row is of the class {show(model.classes_[0])}, so the model can predict no other.", "yellow")
    model._training_file = table.learned
    model.save(output)
    tell(f"Saved {output}, which tells apart {show_all(model.classes_)}.")


def _stream(model: Any, table: TrainingTable, learns_settings: bool) -> None:
    """Learn every row once. The first batch fixes the learned settings, so it is drawn from all along the files."""
    share = table.share_within(SAMPLE_BYTES)
    first_share = share if learns_settings or share == 1 else 0
    if first_share > 0:
        with progress("Fitting" if share == 1 else "Fitting on a sample") as advance:
            model.fit(*features_and_labels(table, table.sample(first_share, advance)))
    if first_share < 1:
        with progress("Fitting") as advance:
            for _, rest in table.split(first_share, advance):
                if len(rest):
                    model.partial_fit(*features_and_labels(table, rest))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InvalidValueError("--scheduler needs Dask. Install bayesnb with its 'dask' extra.") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InvalidValueError(f"No Dask scheduler answers at {show(address)}: {error}") from None
    if not client.nthreads():
        tell("The cluster has no workers yet. Waiting for one.", "yellow")
    return client
