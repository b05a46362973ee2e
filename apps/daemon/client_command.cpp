#include "apps/daemon/client_command.h"

#include "apps/daemon/core/refusal.h"
#include "apps/io/json_output.h"

namespace pl {
namespace {

// The library's parser takes linear time only with sorted keys and no callback. Nothing that it gives may be
// copied, since that would recurse as deep as the client has nested it.
using Parsed = nlohmann::json;

/// Null if there is none.
const Parsed& member(const Parsed& json, const char* key) {
  static const Parsed none;
  return json.contains(key) ? json[key] : none;
}

ClientCommand parse_set(const Parsed& json) {
  constexpr Frames kLongestRamp = Frames{1} << 40;
  const Parsed at_once = 0U;
  const Parsed& name = member(json, "name");
  const Parsed& value = member(json, "value");
  const Parsed& ramp = json.contains("ramp") ? json["ramp"] : at_once;
  if (!name.is_string() || !value.is_number() || !ramp.is_number_unsigned() ||
      ramp.get<std::uint64_t>() > kLongestRamp) {
    throw Refusal(reasons::kBadRequest, "a 'set' needs a name, a number, and perhaps a ramp in whole frames",
                  R"(send {"type": "set", "name": "gain", "value": 0.5, "ramp": 480})");
  }
  return {ClientCommand::Kind::Set, name.get<std::string>(), value.get<double>(), ramp.get<Frames>()};
}

}  // namespace

ClientCommand parse_client_command(std::string_view text) {
  const Parsed json = Parsed::parse(text, nullptr, /*allow_exceptions=*/false);
  const Parsed& type = member(json, "type");
  if (type == "flush") return {};
  if (type == "set") return parse_set(json);
  throw Refusal(reasons::kBadRequest,
                type.is_string()
                    ? fmt::format("there is no message of type {:.64}", dump_json(type.get<std::string>()))
                    : "a text message must be a JSON object with a 'type'",
                R"(send frames as binary messages, and as text only {"type": "flush"} or a 'set')");
}

}  // namespace pl
