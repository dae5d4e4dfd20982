"""How an export is read, without building anything."""

from regulars.core.errors import InputError
from regulars.ingest import ReadSettings, Receipt
from regulars.ingest.receipt.accounts import make_receipt
from regulars.ingest.settings import SavedAnswers
from regulars.ingest.sources.opening import paths_in
from regulars.pipeline.reading import Inputs, take_in
from regulars.requests.options import verb
from regulars.requests.orders import InspectRequest
from regulars.store.export import write_table


@verb(InspectRequest, "source")
def inspect(request: InspectRequest) -> Receipt:
    """The receipt of an export, from gross to net.

    Wherever a file is taken, so is a Polars, pandas or Arrow table, or a list. `map` is written as in
    `{"customer": "Email"}`.
    """
    excluded, beside = request.excluded, {"items": request.items, "customers": request.customers}
    if excluded and any(map(excluded.resolve().is_relative_to, paths_in([request.source, *beside.values()]))):
        message = f"--excluded {excluded} is among the files being read. Choose another place."
        raise InputError(message, setting="excluded")
    inputs = Inputs(source=request.source, as_of=request.as_of, keep_lines=False, **beside)
    intake, _ = take_in(inputs, request.narrowed(ReadSettings), SavedAnswers())
    if excluded:
        write_table(intake.excluded(), excluded)
    return make_receipt(intake)
