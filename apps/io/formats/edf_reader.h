#pragma once

#include "apps/io/signal_reader.h"

namespace pl {

/// By its first eight bytes, which are its version, and for EDF by its start date too.
bool starts_as_edf(InputFile& file);

/// The rate of the signals that --columns names, or else of all, if they have one rate.
std::optional<double> peek_edf_rate(const InputFile& file, const ReadOptions& options);

/// Reads EDF, BDF and their "+" forms through EDFlib, in physical units. Signals are chosen as a table's
/// columns are.
std::unique_ptr<SignalReader> open_edf_reader(const InputFile& file, const ReadOptions& options,
                                              const ExpectedSignal& expected);

}  // namespace pl
