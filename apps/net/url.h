#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pl {

/// HOST[:PORT], with an IPv6 host in brackets.
struct Authority {
  std::string host;
  /// Empty if there is none.
  std::string port;
};

/// Nothing if the text is not one.
std::optional<Authority> parse_authority(std::string_view text);
std::string to_string(const Authority& authority);

/// A request's path and query, decoded.
struct Resource {
  std::vector<std::string> path;
  std::multimap<std::string, std::string> query;
};

/// Nothing if the target is not valid. A '+' in the query is a space, as in a form.
std::optional<Resource> parse_resource(std::string_view target);

/// Leaves only letters, digits, '-', '_' and dots after the first place, so the result is also a harmless
/// name for a file. Checkpoints are found by these names, so the rule can never change.
std::string percent_encoded(std::string_view text);
/// Nothing if a '%' lacks its two digits.
std::optional<std::string> percent_decoded(std::string_view text);

/// The parts between separators, without the blanks around them. Empty ones are left out.
std::vector<std::string> split_list(std::string_view text, char separator);

}  // namespace pl
