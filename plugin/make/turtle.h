#pragma once

// What an LV2 host reads before it loads the library.

#include "plugin/make/ports.h"

namespace pl::plugin {

/// Hosts read this file of every bundle as they start, so it only points to the others.
std::string format_manifest(std::string_view name);

std::string format_description(std::string_view name, const PluginPorts& ports);

}  // namespace pl::plugin
