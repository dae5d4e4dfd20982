"""`regulars completion`."""

from typing import Literal

from regulars.cli import make_app


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print the script that completes commands and flags, as in: source <(regulars completion bash)"""
    print(make_app().generate_completion(shell=shell))
