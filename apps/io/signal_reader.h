#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/time_base/gap_filler.h"
#include "apps/io/file_format.h"
#include "apps/io/input_file.h"
#include "apps/io/timestamps.h"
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
  /// When its first frame was taken, if it has a clock.
  std::optional<Timestamp> start;
  /// A name for each channel, if the format has a place for them.
  std::vector<std::string> labels;
};

/// A signal, read from start to end in flat memory. Errors and warnings leave the file's name to the caller.
class SignalReader {
 public:
  virtual ~SignalReader() = default;

  const SignalInfo& info() const { return info_; }

  /// Reads up to `most` frames and returns how many; zero means the end. On a pipe it waits only for one.
  virtual Frames read(DType dtype, std::byte* target, Frames most) = 0;

  /// A long gap divides a signal into parts, and no `read` crosses one. If the next frame begins a part, this
  /// is its number, which counts the gaps. Whoever does not ask gets the parts joined. It waits as `read`
  /// does.
  virtual std::optional<Frames> next_part() { return std::nullopt; }
  /// Before any reading, makes frame 0 stand for this time of the signal's clock, rather than for its start.
  virtual void count_from(const Timestamp& /*time*/) {}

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
  /// The columns of a table, by name or by number from 1. None means by the input's names, or else all its
  /// signals.
  std::vector<std::string> columns;
  /// A NaN, a gap or a torn line is an error, and not a warning.
  bool strict = false;
  /// A table's column of times, or "none". If empty, its steadiest clock.
  std::string clock;
  /// A table's encoding, as iconv names it. If empty, UTF-8.
  std::string encoding;
  GapRule gaps;
};

/// What the pipeline expects, for the formats that do not say.
struct ExpectedSignal {
  Shape shape;
  std::optional<double> rate;
  std::vector<std::string> labels;
};

/// Finds the rate that a pipeline states for an input. That may mean loading it, so it is asked only for a
/// clock with no unit, where steps of 20 are 50 Hz for a pipeline near that rate.
using PipelineRate = std::function<std::optional<double>()>;

/// Goes by a file's first bytes and its extension. All audio is "wav" here. Nothing is consumed.
FileFormat recognise_format(InputFile& file, const ReadOptions& options);

/// The rate that a file states, if any. Nothing is consumed. Give `resampled_to` only under --resample.
std::optional<double> stated_rate(InputFile& file, const ReadOptions& options,
                                  const PipelineRate& resampled_to = {});

/// The shape of a file's frames, if that can be told without consuming it. A fault is left for its reader.
std::optional<Shape> stated_frame(InputFile& file, const ReadOptions& options);

std::unique_ptr<SignalReader> open_reader(InputFile file, const ReadOptions& options,
                                          const ExpectedSignal& expected);

}  // namespace pl
