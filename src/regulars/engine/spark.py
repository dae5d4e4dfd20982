"""The engine for a Spark cluster. Executors read and write shards in a folder that they share with the driver."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from regulars.core.errors import InputError
from regulars.core.progress import working
from regulars.engine.scratch import scratch_for

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")
R = TypeVar("R")


def is_spark_table(source: Any) -> bool:
    """Whether this is a Spark DataFrame, without importing Spark."""
    return "pyspark.sql" in sys.modules and isinstance(source, sys.modules["pyspark.sql"].DataFrame)


class SparkEngine:
    """Runs each task as a Spark task, which Spark repeats elsewhere if its executor is lost."""

    def __init__(self, spark: "str | SparkSession", shared: Path) -> None:
        self.session = _start(spark) if isinstance(spark, str) else spark
        self.scratch = scratch_for(self, shared)
        cores = self.session.sparkContext.defaultParallelism
        if not all(self.map(Path.is_dir, [self.scratch] * cores, "Reaching the executors")):
            raise InputError(
                f"Spark's executors cannot see {shared}. Put --out on a file system that they all mount.", setting="out"
            )

    def map(self, function: Callable[[T], R], tasks: Sequence[T], label: str) -> Iterator[R]:
        """Yield results in order. They come back a few rounds of tasks at a time, which bounds the driver's memory."""
        context = self.session.sparkContext
        context.setJobDescription(label)
        step = 4 * context.defaultParallelism
        for start in range(0, len(tasks), step):
            batch = tasks[start : start + step]
            with working(label):
                outcomes = context.parallelize(batch, len(batch)).map(partial(_attempt, function)).collect()
            for outcome in outcomes:
                if isinstance(outcome, InputError | OSError):
                    raise outcome
                yield outcome

    def as_folder(self, table: "DataFrame", name: str) -> Path:
        """Have the executors write a table as Parquet, with times on the session's clock."""
        from pyspark.sql.types import TimestampType

        times = [field.name for field in table.schema if isinstance(field.dataType, TimestampType)]
        local = table.withColumns({c: table[f"`{c.replace('`', '``')}`"].cast("timestamp_ntz") for c in times})
        local.write.parquet(f"file:{(self.scratch / name).as_posix()}")
        return self.scratch / name


def _attempt(function: Callable[[T], R], task: T) -> R | InputError | OSError:
    """Spark would retry a user's mistake and then bury its message in a Java trace, so it travels as a result."""
    try:
        return function(task)
    except (InputError, OSError) as error:
        return error


def _start(master: str) -> "SparkSession":
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError(
            "--spark needs PySpark. Install Regulars with the extra: pip install '.[spark]'", setting="spark"
        ) from None
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        builder = SparkSession.builder.master(master).appName("regulars")
        return builder.config("spark.ui.showConsoleProgress", False).config("spark.log.level", "ERROR").getOrCreate()
    except Exception as error:  # a missing Java, a bad address and an unreachable master each raise another type
        cause = " ".join(str(error).splitlines()[:2])
        raise InputError(
            f"Spark did not start on {master!r} ({cause}). Check the address and that Java 17+ is installed.",
            setting="spark",
        ) from None
