#pragma once

// A plug-in's ports, as hosts and their users see them.

#include "api/sound_graph.h"

namespace pl::plugin {

struct AudioPort {
  /// No two ports of a plug-in share one. Hosts save their settings under it.
  std::string symbol;
  std::string name;
  /// True for the channels of any input after the first.
  bool is_side_chain = false;
};

struct ControlPort {
  std::string symbol;
  /// With a finite range.
  GraphParameter parameter;
};

/// In the order of their numbers.
struct PluginPorts {
  std::vector<AudioPort> inputs;
  std::vector<AudioPort> outputs;
  std::vector<ControlPort> controls;
  std::string latency_symbol;

  bool has_side_chain() const { return inputs.back().is_side_chain; }
};

PluginPorts name_ports(const SoundGraph& sound, Index copies);

/// The nearest float, always with a point or an exponent.
std::string format_control_value(double value);

}  // namespace pl::plugin
