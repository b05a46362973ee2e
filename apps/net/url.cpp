#include "apps/net/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace pl {

Authority parse_authority(std::string_view text) {
  Authority authority;
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    authority.port = text.substr(colon + 1);
    text = text.substr(0, colon);
  }
  authority.host = text.starts_with('[') && text.ends_with(']') ? text.substr(1, text.size() - 2) : text;
  return authority;
}

std::string to_string(const Authority& authority) {
  const bool is_ipv6 = authority.host.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + authority.host + "]" : authority.host) + ":" + authority.port;
}

Resource parse_resource(std::string_view target) {
  Resource resource;
  const std::size_t mark = std::min(target.find('?'), target.size());
  for (const std::string& part : split_list(target.substr(0, mark), '/')) {
    resource.path.push_back(percent_decoded(part));
  }
  for (std::string pair : split_list(target.substr(std::min(mark + 1, target.size())), '&')) {
    std::replace(pair.begin(), pair.end(), '+', ' ');
    const std::size_t equals = pair.find('=');
    resource.query.emplace(percent_decoded(pair.substr(0, equals)),
                           equals == std::string::npos ? "" : percent_decoded(pair.substr(equals + 1)));
  }
  return resource;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || letter == '-' || letter == '_' || (letter == '.' && !encoded.empty())) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  constexpr std::string_view kBlanks = " \t\r\n";
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    const std::size_t first = part.find_first_not_of(kBlanks);
    if (first == std::string_view::npos) continue;
    parts.emplace_back(part.substr(first, part.find_last_not_of(kBlanks) + 1 - first));
  }
  return parts;
}

}  // namespace pl
