"""Small files for the reader, and its answers about them."""

import pytest

from regulars import Question


def table(head, rows, month=3):
    return f"Date,{head}\n" + "".join(f"2025-{month:02}-{1 + n:02},{row}\n" for n, row in enumerate(rows))


def answered(receipt, text, match):
    """The receipt for each answer to the question."""
    with pytest.raises(Question, match=match) as asked:
        receipt(text)
    return [receipt(text, **answer) for answer in asked.value.answers.values()]
