#pragma once

#include "apps/daemon/serve_options.h"
#include "apps/net/http_server.h"

namespace pl {

/// The subprotocol that the daemon selects for a browser that offers its token as another.
constexpr std::string_view kSubprotocol = "pulseline";

/// The token in the file, or without one in $PULSELINE_TOKEN. Empty if there is none.
std::string read_token(const std::string& file);

/// Who may talk to the daemon. Each check throws a Refusal.
class Access {
 public:
  explicit Access(const ServeOptions& options);

  bool has_token() const { return !token_.empty(); }

  /// Keeps out other sites' pages: those that say where they are from, and those whose name has been pointed
  /// at this machine.
  void check_site(const HttpRequest& request) const;
  void check_token(const HttpRequest& request) const;

 private:
  std::string token_;
  std::vector<std::string> hosts_;
  std::vector<std::string> origins_;
};

}  // namespace pl
