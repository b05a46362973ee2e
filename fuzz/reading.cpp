// The targets for signal files and for what clients send to the daemon.

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "apps/daemon/client_command.h"
#include "apps/daemon/core/refusal.h"
#include "apps/daemon/mqtt/reading.h"
#include "apps/io/formats/npy_reader.h"
#include "apps/io/table/table_reader.h"
#include "apps/net/url.h"
#include "engine/error.h"
#include "fuzz/targets.h"

namespace pl::fuzz {
namespace {

void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

InputFile as_file(std::string_view bytes) {
  const Descriptor memory(memfd_create("fuzzed", 0));
  expect(write(memory.get(), bytes.data(), bytes.size()) == std::ssize(bytes), "the input fits in memory");
  return InputFile("/proc/self/fd/" + std::to_string(memory.get()));
}

template <class Open>
bool reads_to_the_end(const Open& open) try {
  constexpr Frames kBlock = 7;
  const std::unique_ptr<SignalReader> reader = open();
  // The command reads only frames that suit its pipeline.
  const Index size = element_count(reader->info().shape);
  if (size == 0 || size > 4096) return false;
  Tensor block({kBlock, size}, DType::Float32);
  while (reader->read(block.dtype(), block.bytes(), kBlock) > 0) reader->progress();
  reader->warnings();
  return true;
} catch (const Error&) {
  return false;
}

bool is_command(std::string_view text) try {
  expect(parse_client_command(text).ramp >= 0, "a ramp is not negative");
  return true;
} catch (const Refusal&) {
  return false;
}

bool is_reading(std::string_view message, const FrameFormat& format) try {
  expect(std::ssize(parse_reading(message, format).values) % format.type.size() == 0, "frames are whole");
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

bool read_npy(std::string_view bytes) {
  const bool is_signal = reads_to_the_end([&] { return open_npy_reader(as_file(bytes)); });
  return load_npy(bytes) || is_signal;
}

bool read_table(std::string_view bytes) {
  const auto reads = [&](const ReadOptions& options, const ExpectedSignal& expected) {
    return reads_to_the_end([&] { return open_table_reader(as_file(bytes), options, expected); });
  };
  const bool has_columns = reads({.columns = {"y", "1"}, .strict = true}, {{2}});
  return reads({}, {{1}, 100}) || reads({}, {{3}}) || has_columns;
}

bool read_message(std::string_view bytes) {
  to_string(parse_authority(bytes).value_or(Authority{}));
  expect(percent_decoded(percent_encoded(bytes)) == bytes, "encoding can be undone");
  bool is_accepted = !parse_resource(bytes).value_or(Resource{}).query.empty();
  is_accepted |= is_command(bytes);
  for (const FrameFormat& format :
       {FrameFormat{{{1}}}, FrameFormat{{{3}}}, FrameFormat{{{2, 2}}}, FrameFormat{{{2}}, {"a.x", "b.0"}}}) {
    is_accepted |= is_reading(bytes, format);
  }
  return is_accepted;
}

}  // namespace pl::fuzz
