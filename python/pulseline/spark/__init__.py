"""Runs pipelines on Apache Spark, with the results that one machine gives.

result = pulseline.spark.process(table, "vad.json")     # a batch or a streaming table of key, start, samples
report = pulseline.spark.process_files(spark, "calls/**/*.wav", "vad.json", "scores")
"""

try:
    from pulseline.spark._files import process_files
    from pulseline.spark._tables import process
except ModuleNotFoundError as missing:
    missing.add_note("pulseline.spark needs the extra 'spark': install pulseline[spark]")
    raise

__all__ = ["process", "process_files"]
