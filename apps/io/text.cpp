#include "apps/io/text.h"

#include <fmt/format.h>

#include <cctype>

namespace pl {

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char letter : text) {
    shown +=
        std::iscntrl(letter) ? fmt::format("\\x{:02x}", letter) : std::string(1, static_cast<char>(letter));
  }
  return shown;
}

std::string_view trimmed(std::string_view text) {
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\u00A0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string count_of(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_rate(double rate) { return fmt::format("{:.8g} Hz", rate); }

}  // namespace pl
