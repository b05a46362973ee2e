#pragma once

#include <map>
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

Authority parse_authority(std::string_view text);
std::string to_string(const Authority& authority);

/// A request's path and query, decoded.
struct Resource {
  std::vector<std::string> path;
  std::multimap<std::string, std::string> query;
};

Resource parse_resource(std::string_view target);

/// Leaves only letters, digits, '-', '_' and dots after the first place, so the result is also a harmless
/// name for a file.
std::string percent_encoded(std::string_view text);
std::string percent_decoded(std::string_view text);

/// The parts between separators, without the blanks around them. Empty ones are left out.
std::vector<std::string> split_list(std::string_view text, char separator);

}  // namespace pl
