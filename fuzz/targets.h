#pragma once

#include <string_view>

// A target gives any bytes to one parser, and returns whether they were accepted. It catches the parser's
// refusal and nothing else. All run in the repository's root.

namespace pl::fuzz {

// Whatever these load is also streamed.
bool load_json(std::string_view bytes);
bool load_onnx(std::string_view bytes);
bool load_nam(std::string_view bytes);
bool load_npy(std::string_view bytes);
bool load_safetensors(std::string_view bytes);
bool load_state(std::string_view bytes);

/// As weights, and as a signal.
bool read_npy(std::string_view bytes);
bool read_table(std::string_view bytes);
/// As a WebSocket's text, as an MQTT payload, and as a URL.
bool read_message(std::string_view bytes);

struct Target {
  /// Its inputs are in fuzz/inputs/NAME.
  std::string_view name;
  bool (*run)(std::string_view bytes);
};

constexpr Target kTargets[] = {{"pipeline", load_json},
                               {"onnx", load_onnx},
                               {"nam", load_nam},
                               {"npy", read_npy},
                               {"safetensors", load_safetensors},
                               {"table", read_table},
                               {"state", load_state},
                               {"message", read_message}};

}  // namespace pl::fuzz
