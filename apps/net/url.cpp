#include "apps/net/url.h"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/grammar/lut_chars.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace pl {

namespace urls = boost::urls;

std::optional<Authority> parse_authority(std::string_view text) {
  const auto parsed = urls::parse_authority(text);
  if (!parsed || parsed->has_userinfo()) return std::nullopt;
  return Authority{parsed->host_address(), parsed->port()};
}

std::string to_string(const Authority& authority) {
  const bool is_ipv6 = authority.host.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + authority.host + "]" : authority.host) + ":" + authority.port;
}

std::optional<Resource> parse_resource(std::string_view target) {
  // Browsers and curl send such letters as '[', '|' and 'é' as they are typed, which RFC 3986 does not allow.
  // The escapes that are already there must stay, so what lies between the '%' signs is encoded.
  std::string escaped;
  for (std::size_t begin = 0; begin <= target.size();) {
    const std::size_t end = std::min(target.find('%', begin), target.size());
    escaped += urls::encode(target.substr(begin, end - begin), urls::pchars + "/?");
    if (end < target.size()) escaped += '%';
    begin = end + 1;
  }
  const auto url =
      target.starts_with('/') ? urls::parse_origin_form(escaped) : urls::parse_absolute_uri(escaped);
  if (!url) return std::nullopt;
  Resource resource;
  for (const urls::pct_string_view segment : url->encoded_segments()) {
    if (!segment.empty()) resource.path.push_back(segment.decode());
  }
  urls::encoding_opts as_form;
  as_form.space_as_plus = true;
  for (const urls::param_pct_view parameter : url->encoded_params()) {
    if (parameter.key.empty() && !parameter.has_value) continue;
    resource.query.emplace(parameter.key.decode(as_form), parameter.value.decode(as_form));
  }
  return resource;
}

std::string percent_encoded(std::string_view text) {
  const std::string encoded = urls::encode(text, urls::unreserved_chars - '~');
  return encoded.starts_with('.') ? "%2E" + encoded.substr(1) : encoded;
}

std::optional<std::string> percent_decoded(std::string_view text) {
  const auto encoded = urls::make_pct_string_view(text);
  return encoded ? std::optional(encoded->decode()) : std::nullopt;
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
