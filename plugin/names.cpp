#include "plugin/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace pl::plugin {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_plain(char letter, std::string_view marks) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         marks.find(letter) != std::string_view::npos;
}

std::string with_underscores(std::string_view name, std::string_view kept_marks) {
  std::string plain;
  for (const char letter : name) plain += is_plain(letter, kept_marks) ? letter : '_';
  return plain;
}

}  // namespace

std::string uri_of(std::string_view name) {
  std::string uri = "urn:pulseline:";
  for (const char letter : name) {
    uri += is_plain(letter, "-._~") ? std::string{letter}
                                    : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return uri;
}

std::string symbol_of(std::string_view name) {
  return (name.empty() || is_digit(name.front()) ? "_" : "") + with_underscores(name, "");
}

std::string portable_file_name(std::string_view name) {
  constexpr std::size_t kLongest = 100;
  return with_underscores(name.substr(name.size() - std::min(name.size(), kLongest)), "-.");
}

std::string string_literal(std::string_view text) {
  std::string line(text);
  const auto is_control = [](unsigned char letter) { return letter < ' ' || letter == 0x7F; };
  std::replace_if(line.begin(), line.end(), is_control, ' ');
  using Json = nlohmann::ordered_json;
  return Json(line).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace pl::plugin
