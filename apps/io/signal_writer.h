#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apps/io/file_format.h"
#include "apps/io/output_file.h"
#include "apps/io/timestamps.h"
#include "pulse/plan/events.h"
#include "pulse/time/ratio.h"

namespace pl {

/// A signal that is about to be written.
struct SignalLayout {
  std::string name;
  FrameType type;
  std::optional<double> rate;
  /// About how long it will be, if that is known.
  std::optional<Frames> expected_frames;
  EventKind events = EventKind::None;
  /// Its frames for each frame of the first input.
  Ratio ratio;
  /// The number of its first frame: more than zero in a resumed stream.
  Frames first_frame = 0;
  /// A name for each channel, or none.
  std::vector<std::string> labels;
  /// The wall-clock time of the input's frame 0, if it is known.
  std::optional<Timestamp> start;
  /// Whether a table of the signal should have its times.
  bool has_time_column = false;

  /// The time of a frame of the stream that began at frame `origin` of the first input, or with no rate its
  /// number.
  double seconds(Frames origin, Frames frame) const {
    return (static_cast<double>(origin) * ratio.value() + static_cast<double>(frame)) / rate.value_or(1);
  }
};

/// Takes a signal from start to end, in flat memory. Warnings leave the file's name to the caller.
class SignalWriter {
 public:
  virtual ~SignalWriter() = default;

  virtual void write(const std::byte* frames, Frames count) = 0;
  /// What follows comes from a stream that began at frame `origin` of the first input, from its frame `first`
  /// on. A format that has no times simply joins the parts.
  virtual void begin_part(Frames /*origin*/, Frames /*first*/) {}
  /// Called once, after the last frame.
  virtual void finish() {}
  virtual std::vector<std::string> warnings() const { return {}; }
};

/// `bits` asks for audio with integer samples of that size. The file must outlive the writer.
std::unique_ptr<SignalWriter> open_writer(OutputFile& file, FileFormat format, const SignalLayout& layout,
                                          std::optional<Index> bits);

/// Calls `visit(value)` for each value of `count` frames, in the frames' own precision.
template <class Visit>
void for_each_value(const FrameType& type, const std::byte* frames, Frames count, Visit&& visit) {
  with_type(type.dtype, [&]<class T>(T) {
    for (const T value : std::span(reinterpret_cast<const T*>(frames), count * type.size())) visit(value);
  });
}

}  // namespace pl
