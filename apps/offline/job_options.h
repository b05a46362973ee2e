#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apps/io/signal_reader.h"
#include "config/load_options.h"

namespace pl {

struct PipelineChoice {
  std::string path;
  LoadOptions options;
};

/// The sizes in which frames are offered to a stream.
struct Chunking {
  /// Frames of the first input. Without this or `random`, all that have been read.
  std::optional<Frames> size;
  bool random = false;
};

/// How signal files go through a pipeline. `pulseline run` fills this from its flags, and the daemon from the
/// query of `POST .../run`.
struct JobOptions {
  PipelineChoice pipeline;
  ReadOptions reading;
  /// The name of a FileFormat, or empty.
  std::string output_format;
  std::optional<Index> bits;
  bool time_column = false;
  std::string plot;
  /// Each is NAME=VALUE[@FRAME[+RAMP]], as is each line of the file.
  std::vector<std::string> changes;
  std::string change_file;
  std::string save_state;
  std::string load_state;
  Chunking chunking;
  bool delayed = false;
  bool realtime = false;
};

/// Throws an Error for a format, a sample size or a plot that cannot be written.
void check_options(const JobOptions& options);

}  // namespace pl
