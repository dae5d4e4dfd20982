"""Runs plain functions over shards. It knows no business names."""

from regulars.engine.hashing import hash_text, mix, shard_of, stable_hash
from regulars.engine.local import Engine, LocalEngine

__all__ = ["Engine", "LocalEngine", "hash_text", "mix", "shard_of", "stable_hash"]
