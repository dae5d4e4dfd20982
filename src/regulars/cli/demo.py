"""`regulars demo`."""

from regulars.cli.common import print_result


def demo(*, out: str = "regulars-demo") -> None:
    """Simulate a pizza chain and build it.

    Args:
        out: The folder for its exports and report: new, empty, or made by an earlier demo.
    """
    from regulars.api.demo import demo

    print_result(demo(out))
