"""`regulars completion`."""

from typing import Literal

from regulars.cli import make_app


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print the script that completes commands and flags, as in: source <(regulars completion bash)"""
    print(script := make_app().generate_completion(shell=shell))
    if shell == "zsh":  # the script only defines its function, as it expects to be installed rather than sourced
        function = next(line for line in script.splitlines() if line.endswith("() {")).removesuffix("() {")
        print(f"compdef {function} regulars")
