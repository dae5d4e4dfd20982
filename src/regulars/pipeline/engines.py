"""Choosing where a verb's work runs."""

from pathlib import Path
from typing import Any

from regulars.engine import Engine, LocalEngine
from regulars.engine.spark import SparkEngine, is_spark_table
from regulars.ingest import Source


def choose_engine(source: Source, spark: Any, out: Path) -> tuple[Source, Engine]:
    """The engine, and the source in a form that it reads.

    `spark` is a master's address or a session; a Spark DataFrame brings its own. Spark's shards lie beside `out`.
    """
    if spark is None and not is_spark_table(source):
        return source, LocalEngine()
    out.parent.mkdir(parents=True, exist_ok=True)
    if not is_spark_table(source):
        return source, SparkEngine(spark, out.parent)
    engine = SparkEngine(source.sparkSession, out.parent)
    return engine.as_folder(source, "input"), engine
