#pragma once

#include "apps/io/signal_writer.h"

namespace pl {

/// Writes a header, and then a row a frame, with the fewest digits that read back to the same bits.
std::unique_ptr<SignalWriter> open_table_writer(OutputFile& file, const SignalLayout& layout, char delimiter);

/// A cell that a spreadsheet shows as this text, and never takes for a formula.
std::string text_cell(std::string text);

}  // namespace pl
