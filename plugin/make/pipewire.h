#pragma once

#include "plugin/make/ports.h"

namespace pl::plugin {

/// The configuration of a virtual microphone: the real one, through the plug-in. Throws an Error if the
/// plug-in has a side chain.
std::string format_pipewire_microphone(std::string_view name, const PluginPorts& ports);

}  // namespace pl::plugin
