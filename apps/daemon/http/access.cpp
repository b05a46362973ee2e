#include "apps/daemon/http/access.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "apps/daemon/core/refusal.h"
#include "apps/io/text.h"
#include "apps/io/text_file.h"
#include "config/file_contents.h"

namespace pl {
namespace {

/// An address is always safe as a Host. A stranger's page can reach the daemon only by pointing a name of
/// its own here (DNS rebinding).
bool is_address(const std::string& host) {
  in6_addr ignored{};
  return inet_pton(AF_INET, host.c_str(), &ignored) == 1 || inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

/// In lower case. Text that is no authority is kept whole, and so matches only itself.
std::string host_of(const std::string& authority) {
  return lower_case(parse_authority(authority).value_or(Authority{authority}).host);
}

bool contains(const std::vector<std::string>& list, std::string_view item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

/// Takes as long wherever the first difference is.
bool is_same_secret(std::string_view offered, std::string_view secret) {
  std::size_t difference = offered.size() ^ secret.size();
  for (std::size_t i = 0; i < offered.size(); ++i)
    difference |= static_cast<unsigned char>(offered[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

std::string offered_token(const HttpRequest& request) {
  const std::vector<std::string> words = split_list(request.header("authorization"), ' ');
  if (words.size() == 2 && lower_case(words[0]) == "bearer") return words[1];
  constexpr std::string_view kPrefix = "bearer.";
  for (const std::string& protocol : split_list(request.header("sec-websocket-protocol"), ',')) {
    if (protocol.starts_with(kPrefix)) return percent_decoded(protocol.substr(kPrefix.size())).value_or("");
  }
  return "";
}

}  // namespace

std::string read_token(const std::string& file) {
  const char* variable = std::getenv("PULSELINE_TOKEN");
  if (file.empty() && (variable == nullptr || *variable == '\0')) return "";
  const std::vector<TextLine> lines =
      file.empty() ? text_lines(variable) : at_place(file, [&] { return text_lines(read_file(file)); });
  std::string token = lines.size() == 1 ? lines[0].text : "";
  const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (!token.empty() && std::all_of(token.begin(), token.end(), is_visible)) return token;
  throw Error(file.empty() ? "PULSELINE_TOKEN" : file, "a token is one word of ASCII",
              "make one with 'openssl rand -hex 32'");
}

Access::Access(const ServeOptions& options) : token_(read_token(options.token_file)) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const std::string machine = lower_case(name.data());
  hosts_ = {"localhost", machine, machine + ".local", host_of(options.listen)};
  for (const std::string& host : options.allowed_hosts) hosts_.push_back(host_of(host));
  for (const std::string& origin : options.allowed_origins) {
    const std::vector<std::string> parts = split_list(lower_case(origin), '/');
    if (parts.size() != 2 || !parts[0].ends_with(':')) {
      throw Error("--allow-origin", fmt::format("'{}' is not an origin", origin),
                  "give one such as https://example.org:8443");
    }
    origins_.push_back(parts[0] + "//" + parts[1]);
  }
}

void Access::check_site(const HttpRequest& request) const {
  const std::string authority = lower_case(request.header("host"));
  const std::string host = host_of(authority);
  if (!authority.empty() && !is_address(host) && !contains(hosts_, host)) {
    throw Refusal(reasons::kForbidden, fmt::format("the daemon does not answer to the name '{}'", host),
                  "use its address, or start it with --allow-host");
  }
  const std::string origin = lower_case(request.header("origin"));
  if (origin.empty() || origin == "http://" + authority || origin == "https://" + authority ||
      contains(origins_, origin))
    return;
  throw Refusal(reasons::kForbidden, fmt::format("pages from '{}' may not use the daemon", origin),
                "start it with --allow-origin");
}

void Access::check_token(const HttpRequest& request) const {
  if (token_.empty() || is_same_secret(offered_token(request), token_)) return;
  throw Refusal(reasons::kUnauthorised, "the token is missing or wrong",
                "send the header 'Authorization: Bearer TOKEN'");
}

}  // namespace pl
