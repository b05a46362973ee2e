#include "apps/cli/whole_signals.h"

#include <cmath>
#include <cstring>

#include "apps/cli/console.h"
#include "engine/error.h"

namespace pl {
namespace {

/// The whole signal, as [time, channels, frame size].
Tensor read_clip(SignalReader& reader, const FrameType& type, Index channels) {
  const Index frame_bytes = channels * type.bytes();
  const Frames block = ceil_div(Index{1} << 18, frame_bytes);
  std::vector<std::byte> bytes;
  Frames frames = 0;
  for (Frames added = 1; added > 0; frames += added) {
    bytes.resize((frames + block) * frame_bytes);
    added = reader.read(type.dtype, &bytes[frames * frame_bytes], block);
  }
  Tensor clip({frames, channels, type.size()}, type.dtype);
  std::memcpy(clip.bytes(), bytes.data(), frames * frame_bytes);
  return clip;
}

}  // namespace

std::vector<std::vector<Tensor>> read_clips(std::span<const Port> ports, const Sources& sources,
                                            bool strict) {
  std::vector<std::vector<Tensor>> clips(sources.channels);
  Index non_finite = 0;
  for (std::size_t input = 0; input < ports.size(); ++input) {
    const Source& source = sources.signals[input];
    const FrameType& type = ports[input].type;
    Tensor all = at_place(source.place, [&] { return read_clip(*source.reader, type, sources.channels); });
    for (const std::string& warning : source.reader->warnings()) report_warning(source.place, warning);
    const bool holds = ports[input].holds_last_finite();
    const Index size = sources.channels * type.size();
    for (Index i = 0; i < all.size(); ++i) {
      if (std::isfinite(all.at(i))) continue;
      all.set(i, holds && i >= size ? all.at(i - size) : 0);
      ++non_finite;
    }
    for (Index channel = 0; channel < sources.channels; ++channel) {
      clips[channel].push_back(
          all.sliced(1, channel, channel + 1).reshaped(concatenated({all.shape()[0]}, type.shape)));
    }
  }
  report_non_finite(sources, non_finite, strict, report_warning);
  return clips;
}

}  // namespace pl
