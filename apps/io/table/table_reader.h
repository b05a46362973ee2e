#pragma once

#include "apps/io/signal_reader.h"

namespace pl {

/// Reads a CSV, a TSV or their kin, with a row a frame.
std::unique_ptr<SignalReader> open_table_reader(InputFile file, const ReadOptions& options,
                                                const ExpectedSignal& expected);

}  // namespace pl
