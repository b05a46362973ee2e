#include "config/audio/wav_header.h"

#include "config/audio/wav.h"

namespace pl {

std::string format_wav_header(const WavLayout& wav, std::optional<Frames> frames) {
  constexpr Index kDs64Bytes = 28;
  // Every encoding but integers has an 18-byte `fmt` chunk, and in a file a `fact` chunk.
  const bool is_float = !wav.sample.is_integer(), has_fact = is_float && !wav.is_pipe;
  const Index data_bytes = frames.value_or(0) * wav.frame_bytes();
  const Index riff_bytes = 36 + (is_float ? 2 : 0) + (has_fact ? 12 : 0) +
                           (wav.has_room_for_rf64 ? 8 + kDs64Bytes : 0) + round_up(data_bytes, 2);
  const bool fits = frames && riff_bytes < kUnknownWavSize;
  const bool is_rf64 = frames && !fits && wav.has_room_for_rf64;

  std::string bytes = is_rf64 ? "RF64" : "RIFF";
  const auto put = [&](Index value, Index size) {
    for (Index i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  };
  const auto put_size = [&](Index value) { put(fits ? value : kUnknownWavSize, 4); };
  put_size(riff_bytes);
  bytes += "WAVE";
  if (wav.has_room_for_rf64) {
    bytes += is_rf64 ? "ds64" : "JUNK";
    put(kDs64Bytes, 4);
    for (const Index size : {riff_bytes, data_bytes, frames.value_or(0)}) put(is_rf64 ? size : 0, 8);
    put(0, 4);  // the length of a table of other sizes
  }
  bytes += "fmt ";
  put(is_float ? 18 : 16, 4);
  put(is_float ? WavEncoding::kFloat : WavEncoding::kInteger, 2);
  put(wav.channels, 2);
  put(wav.rate, 4);
  put(wav.rate * wav.frame_bytes(), 4);
  put(wav.frame_bytes(), 2);
  put(8 * wav.sample.bytes, 2);
  if (is_float) put(0, 2);  // the size of an extension
  if (has_fact) {
    bytes += "fact";
    put(4, 4);
    put_size(frames.value_or(0));
  }
  bytes += "data";
  put_size(data_bytes);
  return bytes;
}

}  // namespace pl
