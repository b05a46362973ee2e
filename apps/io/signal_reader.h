#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apps/io/file_format.h"
#include "apps/io/input_file.h"
#include "config/audio/decoder.h"
#include "engine/op.h"

namespace pl {

/// What a signal file says of itself.
struct SignalInfo {
  /// The shape of a frame.
  Shape shape;
  std::optional<double> rate;
  /// The length, if known beforehand.
  std::optional<Frames> frames;
};

/// A signal, read from start to end in flat memory. Errors and warnings leave the file's name to the caller.
class SignalReader {
 public:
  virtual ~SignalReader() = default;

  const SignalInfo& info() const { return info_; }

  /// Reads up to `most` frames and returns how many; zero means the end. On a pipe it waits only for one.
  virtual Frames read(DType dtype, std::byte* target, Frames most) = 0;

  /// How much has been read, from 0 to 1, if that can be told.
  virtual std::optional<double> progress() const = 0;

  /// What was amiss with the frames read so far.
  virtual std::vector<std::string> warnings() const { return {}; }

 protected:
  SignalInfo info_;
};

/// What the user says about input files.
struct ReadOptions {
  /// The type of sample in a file that has no header, or empty.
  std::string pcm_type;
  /// The columns of a table, by name or by number from 1. None means all but those of time.
  std::vector<std::string> columns;
  /// A table's uneven times are an error, and not a warning.
  bool strict = false;
};

/// What the pipeline expects, for the formats that do not say.
struct ExpectedSignal {
  Shape shape;
  std::optional<double> rate;
};

/// Goes by a file's first bytes and its extension. All audio is "wav" here. Nothing is consumed.
FileFormat recognise_format(InputFile& file, const ReadOptions& options);

/// The rate that a file states, if any. Nothing is consumed.
std::optional<double> stated_rate(InputFile& file, const ReadOptions& options);

std::unique_ptr<SignalReader> open_reader(InputFile file, const ReadOptions& options,
                                          const ExpectedSignal& expected);

}  // namespace pl
