"""Every row of the benchmark by its name, in the order of the report."""

from harness.arena import Row

from rows import itself, large_models, signal_ops, small_models, surveys, threads, whole_clips

ROWS: dict[str, Row] = {
    **small_models.ROWS,
    **large_models.ROWS,
    **whole_clips.ROWS,
    **signal_ops.ROWS,
    **itself.ROWS,
    **threads.ROWS,
    **surveys.ROWS,
}
