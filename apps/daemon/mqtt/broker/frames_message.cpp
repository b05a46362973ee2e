#include "apps/daemon/mqtt/broker/frames_message.h"

#include <fmt/compile.h>

#include <charconv>

namespace pl {
namespace {

constexpr std::string_view kStartMember = R"({"start":)";
constexpr std::string_view kMessageEnd = "]}";

}  // namespace

std::string frames_message(Frames start, const StartMembers& members, std::string_view frames) {
  return fmt::format(FMT_COMPILE(R"({}{},{}"frames":{}}})"), kStartMember, start,
                     members ? members(start) : "", frames);
}

void append_frames(std::string& message, std::string_view frames) {
  message.resize(message.size() - kMessageEnd.size());
  message.append(",").append(frames.substr(1)).append("}");
}

std::vector<std::string> cut_frames_message(std::string_view message, const StartMembers& members,
                                            Index most_bytes) {
  if (!message.starts_with(kStartMember)) return {std::string(message)};
  Frames start = 0;
  std::from_chars(message.data() + kStartMember.size(), message.data() + message.size(), start);
  std::vector<std::string> parts;
  for (std::size_t at = message.find("[[") + 1; at < message.size(); ++start) {
    const std::size_t end = message.find(']', at) + 1;
    const std::string frame = fmt::format("[{}]", message.substr(at, end - at));
    if (parts.empty()) {
      parts.push_back(fmt::format("{}{}", message.substr(0, end), kMessageEnd));
    } else if (std::ssize(parts.back()) + std::ssize(frame) - 1 <= most_bytes) {
      append_frames(parts.back(), frame);
    } else {
      parts.push_back(frames_message(start, members, frame));
    }
    at = message.find('[', end);
  }
  return parts;
}

}  // namespace pl
