#pragma once

#include "apps/io/signal_reader.h"

namespace pl {

/// The rate of a table's clock, if it has one whose unit is plain. Nothing is consumed.
std::optional<double> peek_table_rate(InputFile& file, const ReadOptions& options,
                                      const PipelineRate& resampled_to);

/// Reads a CSV, a TSV or their kin. Its rows go on the pipeline's grid by their times, or else one to a
/// frame.
std::unique_ptr<SignalReader> open_table_reader(InputFile file, const ReadOptions& options,
                                                const ExpectedSignal& expected);

}  // namespace pl
