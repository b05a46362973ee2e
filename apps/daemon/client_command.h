#pragma once

#include <string>
#include <string_view>

#include "engine/op.h"

namespace pl {

/// What a client's text message asks.
struct ClientCommand {
  enum class Kind { Flush, Set };

  Kind kind = Kind::Flush;
  /// For a `set`.
  std::string name;
  double value = 0;
  Frames ramp = 0;
};

/// Throws a Refusal if the message makes no sense.
ClientCommand parse_client_command(std::string_view text);

}  // namespace pl
