#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apps/io/file_format.h"
#include "apps/io/output_file.h"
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
};

/// Takes a signal from start to end, in flat memory. Warnings leave the file's name to the caller.
class SignalWriter {
 public:
  virtual ~SignalWriter() = default;

  virtual void write(const std::byte* frames, Frames count) = 0;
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
