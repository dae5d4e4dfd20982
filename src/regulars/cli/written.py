"""The two commands whose Python twins return rows, or their number, rather than something to show."""

import regulars
from regulars.core.blocks import Block, Text
from regulars.core.display import Shown
from regulars.core.record import Record
from regulars.ingest import Database
from regulars.requests.shop import WriteCustomersRequest
from regulars.requests.tables import ScoreUpliftRequest


class Written(Shown, Record):
    """How many rows went to which file or table."""

    rows: int
    to: str

    def blocks(self) -> list[Block]:
        return [Text(f"Wrote {self.rows:,} rows to {self.to}.")]


def score_uplift(request: ScoreUpliftRequest) -> Written:
    """`regulars uplift score`."""
    return Written(rows=len(regulars.score_uplift(**dict(request))), to=str(request.out))


def write_customers(request: WriteCustomersRequest) -> Written:
    """`regulars write-customers`."""
    rows = regulars.write_customers(**dict(request))
    return Written(rows=rows, to=str(Database(request.url, table=request.table).table))
