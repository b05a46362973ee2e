#include "apps/io/wav_stream.h"

#include <fmt/format.h>

#include "apps/io/packed_reader.h"
#include "apps/io/pcm.h"
#include "config/tensors/audio_file.h"
#include "engine/error.h"

namespace pl {
namespace {

constexpr Index kIntegerTag = 1;
constexpr Index kFloatTag = 3;
constexpr Index kExtensibleTag = 0xFFFE;
constexpr Index kUnknownSize = 0xFFFF'FFFF;

constexpr std::string_view kUseAFile = "name the file instead of piping it, or convert it to plain PCM";

/// The numbers and names of a header, by their place in the file.
class Fields {
 public:
  explicit Fields(InputFile& file)
      : file_(file), order_(file.starts_with("RIFX") ? std::endian::big : std::endian::little) {}

  std::endian order() const { return order_; }

  std::string_view text(Index offset, Index bytes) {
    constexpr Index kLongestHeader = Index{1} << 24;
    if (offset > kLongestHeader) throw Error("the WAV has no samples in its first 16 MB", kUseAFile);
    const std::string_view start = file_.peek(offset + bytes);
    if (std::ssize(start) < offset + bytes) {
      throw Error("the WAV is truncated before its samples begin", "check the program that wrote it");
    }
    return start.substr(offset, bytes);
  }

  Index number(Index offset, Index bytes) {
    double value = 0;
    decode_elements({ElementType::Kind::Unsigned, bytes, order_}, text(offset, bytes).data(), 1,
                    DType::Float64, &value);
    return static_cast<Index>(value);
  }

 private:
  InputFile& file_;
  std::endian order_;
};

WavHeader parse_format_chunk(Fields& fields, Index start) {
  Index tag = fields.number(start, 2);
  if (tag == kExtensibleTag) tag = fields.number(start + 24, 4);
  const Index channels = fields.number(start + 2, 2);
  const Index rate = fields.number(start + 4, 4);
  const Index frame_bytes = fields.number(start + 12, 2);
  const Index bits = fields.number(start + 14, 2);
  const Index bytes = ceil_div(bits, 8);

  const bool is_integer = tag == kIntegerTag && bytes >= 1 && bytes <= 4;
  const bool is_float = tag == kFloatTag && (bits == 32 || bits == 64);
  if (!is_integer && !is_float) {
    throw Error(fmt::format("a WAV of encoding {} and {} bits cannot be read as a stream", tag, bits),
                kUseAFile);
  }
  if (channels == 0 || rate == 0 || frame_bytes != channels * bytes) {
    throw Error(
        fmt::format(
            "the WAV's header is inconsistent: {} channels of {} bits at {} Hz, in frames of {} bytes",
            channels, bits, rate, frame_bytes),
        "check the program that wrote it");
  }
  using enum ElementType::Kind;
  const ElementType::Kind kind = is_float ? Float : bytes == 1 ? Unsigned : Signed;
  return {.sample = {kind, bytes, fields.order()}, .channels = channels, .rate = static_cast<double>(rate)};
}

}  // namespace

bool starts_as_wav(InputFile& file) {
  return file.starts_with("RIFF") || file.starts_with("RIFX") || file.starts_with("RF64");
}

WavHeader peek_wav_header(InputFile& file) {
  Fields fields(file);
  if (!starts_as_wav(file) || fields.text(8, 4) != "WAVE") {
    throw Error("audio on a pipe must be WAV, and this is not", kUseAFile);
  }
  WavHeader header;
  Index rf64_size = 0;
  Index chunk = 12;
  for (; fields.text(chunk, 4) != "data"; chunk += 8 + round_up(fields.number(chunk + 4, 4), 2)) {
    if (fields.text(chunk, 4) == "fmt ") header = parse_format_chunk(fields, chunk + 8);
    if (fields.text(chunk, 4) == "ds64") {
      rf64_size = fields.number(chunk + 16, 4) + (fields.number(chunk + 20, 3) << 32);
    }
  }
  if (header.channels == 0) throw Error("the WAV's samples come before their format", kUseAFile);

  Index size = fields.number(chunk + 4, 4);
  if (is_unknown_wav_size(size)) size = rf64_size;
  header.bytes = chunk + 8;
  // A size of zero is a recorder's stand-in too, unless the file's own size shows that it was completed.
  const Index file_size = fields.number(4, 4);
  if (size > 0 ||
      (file_size >= header.bytes && !is_unknown_wav_size(file_size) && fields.number(chunk + 4, 4) == 0))
    header.frames = size / (header.channels * header.sample.bytes);
  return header;
}

std::unique_ptr<SignalReader> open_wav_stream(InputFile file) {
  const WavHeader header = peek_wav_header(file);
  file.skip(header.bytes);
  return open_packed_reader(std::move(file), {{header.channels}, header.rate, header.frames}, header.sample,
                            Packing::Audio);
}

std::string format_wav_header(ElementType sample, Index channels, Index rate) {
  std::string header;
  const auto put = [&](Index value, Index bytes) { append_integer(header, value, bytes); };
  header += "RIFF";
  put(kUnknownSize, 4);
  header += "WAVEfmt ";
  put(sample.is_integer() ? 16 : 18, 4);
  put(sample.is_integer() ? kIntegerTag : kFloatTag, 2);
  put(channels, 2);
  put(rate, 4);
  put(rate * channels * sample.bytes, 4);
  put(channels * sample.bytes, 2);
  put(8 * sample.bytes, 2);
  if (!sample.is_integer()) put(0, 2);  // the size of an extension
  header += "data";
  put(kUnknownSize, 4);
  return header;
}

}  // namespace pl
