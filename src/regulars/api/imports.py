"""What a shop's history holds, and taking its last import back."""

from regulars.api.report import refresh_report, write_report
from regulars.core.blocks import Block
from regulars.core.display import Shown
from regulars.pipeline.imports import ImportLog, import_log, note_closed, undo_import
from regulars.pipeline.outcomes import settle
from regulars.report.imports import log_blocks
from regulars.requests.options import verb
from regulars.requests.orders import ImportsRequest
from regulars.store.folder import Folder


class Imports(Shown, ImportLog):
    """A shop's imports, oldest first, with the days that they cover and the gaps."""

    def blocks(self) -> list[Block]:
        """The imports, the sources and the gaps, as tables."""
        return log_blocks(self)


@verb(ImportsRequest, "shop")
def imports(request: ImportsRequest) -> Imports:
    """What was added to a shop's history, and which days it covers. `undo` first takes the last import back."""
    folder = Folder(request.shop)
    undone, closures = None, request.closures()
    if request.undo:
        undone, before = undo_import(folder)
        settle(folder, before)
        if folder.current_id():
            from regulars.pipeline.renaming import apply_saved_names

            apply_saved_names(folder, write_report)
    if closures:
        note_closed(folder, closures)
        settle(folder)
    if (undone or closures) and folder.current_id():
        refresh_report(folder)
    return Imports.model_validate(dict(import_log(folder)) | {"undone": undone, "noted": closures})
