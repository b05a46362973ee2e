#include "config/audio/wav.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/error.h"

namespace pl {
namespace {

constexpr Index kChunkHeaderBytes = 8;
constexpr std::string_view kCheckTheWriter = "check the program that wrote it";

Index number_in(std::string_view bytes, std::endian order) {
  double value = 0;
  decode_elements({ElementType::Kind::Unsigned, std::ssize(bytes), order}, bytes.data(), 1, DType::Float64,
                  &value);
  return static_cast<Index>(value);
}

/// Whether `bytes` begin with the name and the size of a chunk that fits in `room`. Samples seldom do.
bool is_chunk(std::string_view bytes, std::endian order, Index room) {
  const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  return std::ssize(bytes) >= kChunkHeaderBytes &&
         std::all_of(bytes.begin(), bytes.begin() + 4, is_printable) &&
         kChunkHeaderBytes + number_in(bytes.substr(4, 4), order) <= room;
}

/// The numbers and names of a header, by their distance from its start.
class Fields {
 public:
  explicit Fields(ByteSource& source)
      : source_(source), order_(source.starts_with("RIFX") ? std::endian::big : std::endian::little) {}

  std::endian order() const { return order_; }

  std::string_view text(Index offset, Index bytes) {
    constexpr Index kLongestHeader = Index{1} << 24;
    if (offset > kLongestHeader) throw Error("the WAV has no samples in its first 16 MB", kCheckTheWriter);
    const std::string_view start = source_.peek(offset + bytes);
    if (std::ssize(start) < offset + bytes)
      throw Error("the WAV is truncated before its samples begin", kCheckTheWriter);
    return start.substr(offset, bytes);
  }

  Index number(Index offset, Index bytes) { return number_in(text(offset, bytes), order_); }

 private:
  ByteSource& source_;
  std::endian order_;
};

std::optional<SampleType> sample_type(Index encoding, Index bits, std::endian order) {
  using enum ElementType::Kind;
  const Index bytes = ceil_div(bits, 8);
  if (encoding == WavEncoding::kInteger && bytes >= 1 && bytes <= 4)
    return SampleType{{bytes == 1 ? Unsigned : Signed, bytes, order}};
  if (encoding == WavEncoding::kFloat && (bits == 32 || bits == 64)) return SampleType{{Float, bytes, order}};
  if (encoding != WavEncoding::kMuLaw && encoding != WavEncoding::kALaw) return std::nullopt;
  return SampleType{
      {Unsigned, 1, order},
      encoding == WavEncoding::kMuLaw ? SampleType::Companding::MuLaw : SampleType::Companding::ALaw};
}

WavHeader parse_format_chunk(Fields& fields, Index start) {
  Index encoding = fields.number(start, 2);
  if (encoding == WavEncoding::kExtensible) encoding = fields.number(start + 24, 4);
  const Index channels = fields.number(start + 2, 2);
  const Index rate = fields.number(start + 4, 4);
  const Index frame_bytes = fields.number(start + 12, 2);
  const Index bits = fields.number(start + 14, 2);
  const std::optional<SampleType> sample = sample_type(encoding, bits, fields.order());
  if (channels == 0 || rate == 0 || (sample && frame_bytes != channels * sample->element.bytes)) {
    throw Error(
        fmt::format(
            "the WAV's header is inconsistent: {} channels of {} bits at {} Hz, in frames of {} bytes",
            channels, bits, rate, frame_bytes),
        kCheckTheWriter);
  }
  return {.encoding = encoding, .sample = sample, .channels = channels, .rate = static_cast<double>(rate)};
}

/// A file is read to its end whatever its header says. A pipe ends with the stated size, since its writer may
/// be waiting for the result.
class WavDecoder final : public PcmDecoder {
 public:
  WavDecoder(ByteSource& source, const WavHeader& header, SampleType sample)
      : PcmDecoder(source, sample, {header.channels, header.rate}) {
    begin_part(header);
    info_.frames = end_;
  }

  Frames read(DType dtype, void* target, Frames most) override {
    while (frames_read_ == end_ && source_.size() && find_more_samples()) continue;
    return PcmDecoder::read(dtype, target, most);
  }

 private:
  Index frame_bytes() const { return info_.channels * sample_.element.bytes; }
  Index bytes_left() const { return source_.size().value_or(0) - source_.position(); }

  void begin_part(const WavHeader& header) {
    source_.skip(header.bytes);
    if (!header.data_bytes) return take_the_rest();
    end_ = frames_read_ + *header.data_bytes / frame_bytes();
    data_end_ = source_.position() + round_up(*header.data_bytes, 2);
  }

  /// Without a size, the samples run to the end, or to tags that were put there.
  void take_the_rest() {
    constexpr Index kLongestTags = 1 << 16;
    end_ = data_end_ = std::nullopt;
    const Index from = source_.position() + std::max<Index>(bytes_left() - kLongestTags, 0);
    const std::string tail = source_.bytes_at(from, kLongestTags);
    std::size_t tags = tail.size();
    for (const std::string_view name : {"LIST", "id3 ", "ID3 ", "cue "}) {
      const std::size_t found = tail.rfind(name);
      if (found < tags && ends_with_chunks(std::string_view(tail).substr(found))) tags = found;
    }
    if (tags < tail.size())
      end_ = frames_read_ + (from + static_cast<Index>(tags) - source_.position()) / frame_bytes();
  }

  bool ends_with_chunks(std::string_view bytes) const {
    while (is_chunk(bytes, sample_.element.order, std::ssize(bytes)))
      bytes.remove_prefix(std::min<Index>(chunk_bytes(bytes), std::ssize(bytes)));
    return bytes.empty();
  }

  Index chunk_bytes(std::string_view chunk) const {
    return kChunkHeaderBytes + round_up(number_in(chunk.substr(4, 4), sample_.element.order), 2);
  }

  /// After the stated samples come other chunks, a WAV that was joined to this one, or samples that a
  /// recorder wrote after its last update of the header.
  bool find_more_samples() {
    if (!data_end_) return false;
    const Index after_samples = *data_end_;
    data_end_ = std::nullopt;
    const Index size = source_.size().value_or(0);
    Index offset = after_samples;
    // Some writers leave out the byte that makes an odd size even.
    if (offset > source_.position() &&
        is_chunk(source_.bytes_at(offset - 1, 8), sample_.element.order, size - offset + 1))
      --offset;
    for (std::string next; offset < size; offset += chunk_bytes(next)) {
      next = source_.bytes_at(offset, 12);
      if (next.starts_with("RIFF") && next.ends_with("WAVE")) return begin_joined_part(offset);
      if (!is_chunk(next, sample_.element.order, size - offset)) break;
    }
    if (offset != after_samples || !holds_samples(offset)) return false;
    note({"the file holds more samples than its header counts, and all were read",
          "check the end of the recording, which may have been cut off"});
    take_the_rest();
    return true;
  }

  /// Padding, a tag, a chunk that was cut off and a few stray bytes are not sound.
  bool holds_samples(Index offset) const {
    constexpr Index kFewest = 1024, kMostPadding = 1 << 16;
    const std::string start = source_.bytes_at(offset, kMostPadding + 1);
    if (std::ssize(start) <= kMostPadding && start.find_first_not_of('\0') == std::string::npos) return false;
    for (const std::string_view name : {"ID3", "id3 ", "TAG", "APETAGEX", "LIST", "JUNK", "iXML", "_PMX"}) {
      if (start.starts_with(name)) return false;
    }
    return std::ssize(start) >= kFewest;
  }

  bool begin_joined_part(Index offset) {
    while (source_.position() < offset && !source_.peek(1).empty())
      source_.skip(std::min<Index>(offset - source_.position(), std::ssize(source_.peek(1))));
    const WavHeader header = peek_wav_header(source_);
    check_continues({header.channels, header.rate}, frames_read_);
    if (!header.sample) throw Error("a compressed WAV is joined to this one", "run the parts one by one");
    sample_ = *header.sample;
    begin_part(header);
    return true;
  }

  /// Where in the source the data chunk ends, until what follows it has been looked at.
  std::optional<Index> data_end_;
};

}  // namespace

bool starts_as_wav(ByteSource& source) {
  return source.starts_with("RIFF") || source.starts_with("RIFX") || source.starts_with("RF64");
}

WavHeader peek_wav_header(ByteSource& source) {
  Fields fields(source);
  if (fields.text(8, 4) != "WAVE") throw Error("this RIFF file is not a WAV", "convert it to WAV");
  WavHeader header;
  Index rf64_size = 0;
  Index chunk = 12;
  for (; fields.text(chunk, 4) != "data"; chunk += 8 + round_up(fields.number(chunk + 4, 4), 2)) {
    if (fields.text(chunk, 4) == "fmt ") header = parse_format_chunk(fields, chunk + 8);
    if (fields.text(chunk, 4) == "ds64")
      rf64_size = fields.number(chunk + 16, 4) + (fields.number(chunk + 20, 3) << 32);
  }
  if (header.channels == 0) throw Error("the WAV's samples come before their format", kCheckTheWriter);
  header.bytes = chunk + 8;

  const Index stated = fields.number(chunk + 4, 4);
  if (const Index size = is_unknown_wav_size(stated) ? rf64_size : stated; size > 0) header.data_bytes = size;
  // A size of zero is a recorder's stand-in too, unless the file's own size counts a chunk that comes next.
  const Index file_size = fields.number(4, 4);
  const Index room = kChunkHeaderBytes + file_size - header.bytes;
  if (stated == 0 && room > 0 && !is_unknown_wav_size(file_size) &&
      is_chunk(source.peek(header.bytes + kChunkHeaderBytes).substr(header.bytes), fields.order(), room))
    header.data_bytes = 0;
  return header;
}

std::unique_ptr<AudioDecoder> open_wav(ByteSource& source, const WavHeader& header) {
  if (!header.sample) throw Error("the WAV is compressed", "convert it to plain PCM");
  return std::make_unique<WavDecoder>(source, header, *header.sample);
}

}  // namespace pl
