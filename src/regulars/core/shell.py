"""Words that a reader can paste into a shell."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence


def typed(words: Sequence[str]) -> str:
    """The words, quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def argument(value: object) -> str:
    """One word for a command inside a sentence. It always has quotes, which part it from the full stop."""
    word, quote = typed([str(value)]), '"' if os.name == "nt" else "'"
    return word if word.startswith(quote) else f"{quote}{word}{quote}"


def mapped(role: str, column: object) -> str:
    """The flag that gives a column a role."""
    return f"--map {argument(f'{role}={column}')}"


def all_mapped(roles: Mapping[str, str]) -> str:
    """The flags that give each role its column. A blank one is left unused."""
    return " ".join(mapped(role, column) if column else f"--map {role}=" for role, column in roles.items())
