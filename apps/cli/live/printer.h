#pragma once

#include "apps/io/signal_writer.h"
#include "apps/live/card_stream.h"

namespace pl {

/// Writes a live output to standard output as text, across reloads.
class Printer {
 public:
  /// Without a `format`, events are JSON Lines and a signal is CSV.
  explicit Printer(const std::string& format);

  /// Throws an Error if the format cannot hold this output.
  void check(const Port& port) const;
  void print(const Printout& printout);

 private:
  std::optional<FileFormat> format_;
  OutputFile file_{"-"};
  std::unique_ptr<SignalWriter> writer_;
  /// What the writer expects next.
  SignalLayout layout_;
};

/// False for a detector's frames in which nothing happened.
bool has_lines(const Printout& printout);

}  // namespace pl
