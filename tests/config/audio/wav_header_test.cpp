#include "config/audio/wav_header.h"

#include <doctest/doctest.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "config/audio/wav.h"

namespace pl::test {
namespace {

Index little_endian_at(std::string_view bytes, Index offset, Index size) {
  Index value = 0;
  for (Index i = size - 1; i >= 0; --i) value = value << 8 | static_cast<unsigned char>(bytes[offset + i]);
  return value;
}

TEST_CASE("a WAV becomes RF64 when its size no longer fits 32 bits") {
  constexpr ElementType kFloat{}, kInt24{ElementType::Kind::Signed, 3};
  struct Case {
    std::string_view name;
    ElementType sample;
    Index channels;
    Frames frames;
    bool is_rf64;
  };
  const Case cases[] = {
      {"short", kFloat, 2, 1000, false},
      {"the last that fits", kFloat, 1, (Frames{1} << 30) - 22, false},
      {"the first that does not", kFloat, 1, (Frames{1} << 30) - 21, true},
      {"an odd count of bytes, and frames past 32 bits", kInt24, 1, (Frames{1} << 32) + 1, true},
  };
  for (const Case& c : cases) {
    CAPTURE(c.name);
    const WavLayout layout{
        .sample = c.sample, .channels = c.channels, .rate = 48000, .has_room_for_rf64 = true};
    const std::string header = format_wav_header(layout, c.frames);
    const Index bytes = std::ssize(header), data_bytes = c.frames * c.channels * c.sample.bytes;
    const Index riff_bytes = bytes - 8 + data_bytes + data_bytes % 2;
    CHECK(header.size() == format_wav_header(layout, std::nullopt).size());
    CHECK(header.substr(0, 4) == (c.is_rf64 ? "RF64" : "RIFF"));
    CHECK(header.substr(12, 4) == (c.is_rf64 ? "ds64" : "JUNK"));
    CHECK(little_endian_at(header, 4, 4) == (c.is_rf64 ? UINT32_MAX : riff_bytes));
    CHECK(little_endian_at(header, bytes - 4, 4) == (c.is_rf64 ? UINT32_MAX : data_bytes));
    if (!c.is_rf64) continue;
    CHECK(little_endian_at(header, 20, 8) == riff_bytes);
    CHECK(little_endian_at(header, 28, 8) == data_bytes);
    CHECK(little_endian_at(header, 36, 8) == c.frames);
    MemorySource source(header);
    CHECK(peek_wav_header(source).data_bytes == data_bytes);
  }
}

}  // namespace
}  // namespace pl::test
