#include "pulse/run/state_file.h"

#include <fmt/format.h>

#include <cstring>

#include "engine/digest.h"
#include "engine/error.h"

namespace pl {
namespace {

/// As in PNG, a transfer that takes the file for text would change these bytes.
constexpr std::string_view kMagic = "\x89PLS\r\n\x1a\n";
constexpr std::int64_t kVersion = 1;
constexpr std::size_t kWordBytes = 8;

void put(std::string& bytes, std::int64_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), kWordBytes);
}

void put(std::string& bytes, std::string_view text) {
  put(bytes, std::ssize(text));
  bytes += text;
}

std::int64_t checksum(std::string_view bytes) {
  Digest digest;
  digest.add_bytes(bytes);
  return static_cast<std::int64_t>(digest.value());
}

Error damaged(std::string_view cause) { return {cause, "use another copy of it, or start a new stream"}; }

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::int64_t word() {
    std::int64_t word = 0;
    std::memcpy(&word, take(kWordBytes).data(), kWordBytes);
    return word;
  }
  std::string text() { return std::string(take(word())); }

  SavedState stream() {
    SavedState stream{static_cast<std::uint64_t>(word()), word(), word()};
    for (std::int64_t left = word(); left > 0; --left) {
      const std::string name = text();
      stream.records[name] = {word(), text(), text()};
    }
    return stream;
  }

 private:
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw damaged("the saved state is truncated");
    const std::string_view part = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return part;
  }

  std::string_view rest_;
};

}  // namespace

std::string encode_states(std::span<const SavedState> streams) {
  std::string body;
  put(body, std::ssize(streams));
  for (const SavedState& stream : streams) {
    put(body, static_cast<std::int64_t>(stream.identity));
    put(body, stream.tick);
    put(body, stream.non_finite);
    put(body, std::ssize(stream.records));
    for (const auto& [name, record] : stream.records) {
      put(body, name);
      put(body, record.count);
      put(body, record.frames);
      put(body, record.state);
    }
  }
  std::string bytes(kMagic);
  put(bytes, kVersion);
  put(bytes, body);
  put(bytes, checksum(body));
  return bytes;
}

std::vector<SavedState> decode_states(std::string_view bytes) {
  if (bytes.empty()) throw damaged("the saved state is empty");
  if (!bytes.starts_with(kMagic.substr(0, bytes.size())))
    throw Error("this is not a stream's saved state", "give what --save-state or a library's save wrote");
  Reader file(bytes);
  file.word();
  if (const std::int64_t version = file.word(); version != kVersion) {
    throw Error(fmt::format("the saved state's version is {}, and this pulseline reads version {}", version,
                            kVersion),
                "use a newer pulseline, or another copy if this one is damaged");
  }
  const std::string body = file.text();
  if (file.word() != checksum(body)) throw damaged("the saved state is damaged: its checksum is wrong");
  if (bytes.size() != body.size() + 4 * kWordBytes)
    throw damaged("the saved state is damaged: bytes follow its end");

  Reader reader(body);
  std::vector<SavedState> streams;
  for (std::int64_t left = reader.word(); left > 0; --left) streams.push_back(reader.stream());
  return streams;
}

SavedState decode_state(std::string_view bytes) {
  std::vector<SavedState> streams = decode_states(bytes);
  if (streams.size() == 1) return std::move(streams.front());
  throw Error(fmt::format("the saved state has a stream for each of {} channels", streams.size()),
              "resume it with `pulseline run`, on a file with as many");
}

}  // namespace pl
