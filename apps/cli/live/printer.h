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
  /// In JSON Lines, segments are also told as they begin and end. Other formats have no place for that, so it
  /// goes to standard error.
  void print(const Printout& printout);

 private:
  void print_alarms(const Printout& printout);

  std::optional<FileFormat> format_;
  OutputFile file_{"-"};
  std::unique_ptr<SignalWriter> writer_;
  /// What the writer expects next.
  SignalLayout layout_;
  Alarms alarms_;
};

/// False for a detector's frames in which nothing happened.
bool has_lines(const Printout& printout);

}  // namespace pl
