#include "plugin/make/pipewire.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "plugin/names.h"

namespace pl::plugin {
namespace {

std::string channel_positions(std::size_t channels) {
  if (channels <= 2) return channels == 1 ? "MONO" : "FL FR";
  std::vector<std::string> positions;
  for (std::size_t i = 0; i < channels; ++i) positions.push_back(fmt::format("AUX{}", i));
  return fmt::to_string(fmt::join(positions, " "));
}

std::string chain_ports(const std::vector<AudioPort>& ports) {
  std::vector<std::string> names;
  for (const AudioPort& port : ports) names.push_back(string_literal("pipeline:" + port.symbol));
  return fmt::to_string(fmt::join(names, " "));
}

}  // namespace

std::string format_pipewire_microphone(std::string_view name, const PluginPorts& ports) {
  if (ports.has_side_chain()) {
    throw Error("it has several inputs, and a microphone feeds only one",
                "leave out --pipewire, and connect the plug-in in a host that has side chains");
  }
  std::string controls;
  for (const auto& [symbol, parameter] : ports.controls)
    controls += fmt::format(" {} = {}", string_literal(symbol), format_control_value(parameter.value));

  // As a fragment of another configuration, the file finds its first modules loaded already, and a bundle
  // that has gone must not stop all the system's sound. Hence each `nofail`.
  using namespace fmt::literals;
  return fmt::format(
      R"(# A virtual microphone. Start it with `pipewire -c` and this file's full path.
# PipeWire looks for the plug-in in ~/.lv2, or in the folders of LV2_PATH if that is set.

context.spa-libs = {{
  audio.convert.* = audioconvert/libspa-audioconvert
  support.* = support/libspa-support
}}

context.modules = [
  {{ name = libpipewire-module-rt flags = [ ifexists nofail ] }}
  {{ name = libpipewire-module-protocol-native flags = [ nofail ] }}
  {{ name = libpipewire-module-client-node flags = [ nofail ] }}
  {{ name = libpipewire-module-adapter flags = [ nofail ] }}
  {{
    name = libpipewire-module-filter-chain
    flags = [ nofail ]
    args = {{
      node.description = {description}
      media.name = {description}
      filter.graph = {{
        nodes = [ {{ type = lv2 name = pipeline plugin = "{uri}" control = {{{controls} }} }} ]
        inputs = [ {inputs} ]
        outputs = [ {outputs} ]
      }}
      capture.props = {{
        node.name = "capture.pulseline.{node}"
        node.passive = true
        audio.channels = {input_count}
        audio.position = [ {input_positions} ]
      }}
      playback.props = {{
        node.name = "pulseline.{node}"
        media.class = Audio/Source
        priority.session = 3000
        audio.channels = {output_count}
        audio.position = [ {output_positions} ]
      }}
    }}
  }}
]
)",
      "description"_a = string_literal(fmt::format("{} (pulseline)", name)), "uri"_a = uri_of(name),
      "node"_a = symbol_of(name), "controls"_a = controls, "inputs"_a = chain_ports(ports.inputs),
      "outputs"_a = chain_ports(ports.outputs), "input_count"_a = ports.inputs.size(),
      "input_positions"_a = channel_positions(ports.inputs.size()), "output_count"_a = ports.outputs.size(),
      "output_positions"_a = channel_positions(ports.outputs.size()));
}

}  // namespace pl::plugin
