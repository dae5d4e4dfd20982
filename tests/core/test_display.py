import polars as pl

from regulars.core.blocks import Facts, Table, Text
from regulars.core.display import Shown

COMMAND = "regulars campaign plan shop" + " --stage slipping" * 12


class Result(Shown):
    def blocks(self):
        table = Table(data=pl.DataFrame({"Product": ["[bold]Tea", "A longer name"], "Note": ["new", "sold out"]}))
        return [Facts(values={"A": "1", "Longer": "1,000"}), table, Text(text=COMMAND, tone="command")]


def test_lines_end_without_spaces_and_a_command_stays_on_one():
    assert repr(Result()).splitlines() == [
        "A       1",
        "Longer  1,000",
        "Product         Note",
        "─" * 24,
        "[bold]Tea       new",
        "A longer name   sold out",
        f"  {COMMAND}",
    ]
