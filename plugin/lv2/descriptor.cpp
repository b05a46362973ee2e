// What an LV2 host calls. Every bundle has a copy of this one library, which learns which plug-in it is from
// the folder that it lies in.

#include <dlfcn.h>
#include <lv2/core/lv2.h>

#include <cstdio>

#include "plugin/effect.h"

namespace pl::plugin {
namespace {

Effect& effect_of(LV2_Handle handle) { return *static_cast<Effect*>(handle); }

/// No exception may reach the host, which is told only that the plug-in does not load.
template <class Load>
auto load_or_null(const Load& load) noexcept -> decltype(load()) {
  try {
    return load();
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "pulseline: %s\n", fault.what());
    return nullptr;
  }
}

LV2_Handle instantiate(const LV2_Descriptor* /*descriptor*/, double rate, const char* folder,
                       const LV2_Feature* const* /*features*/) {
  const auto load = [&] {
    const Bundle bundle = read_bundle(folder);
    return new Effect(plan_bundle(bundle, rate), bundle.copies);
  };
  return load_or_null([&] { return at_place(folder, load); });
}

std::string read_own_uri() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&read_own_uri), &library);
  const std::filesystem::path folder = std::filesystem::path(library.dli_fname).parent_path();
  return at_place(folder.string(), [&] { return read_bundle_uri(folder); });
}

const LV2_Descriptor* own_descriptor() {
  static const std::string uri = read_own_uri();
  static const LV2_Descriptor descriptor{
      .URI = uri.c_str(),
      .instantiate = instantiate,
      .connect_port = [](LV2_Handle handle, std::uint32_t port,
                         void* buffer) { effect_of(handle).connect(port, static_cast<float*>(buffer)); },
      .activate = [](LV2_Handle handle) { effect_of(handle).reset(); },
      .run = [](LV2_Handle handle, std::uint32_t frames) { effect_of(handle).run(frames); },
      .deactivate = [](LV2_Handle /*handle*/) {},
      .cleanup = [](LV2_Handle handle) { delete static_cast<Effect*>(handle); },
      .extension_data = [](const char* /*uri*/) -> const void* { return nullptr; }};
  return &descriptor;
}

}  // namespace
}  // namespace pl::plugin

LV2_SYMBOL_EXPORT const LV2_Descriptor* lv2_descriptor(std::uint32_t index) {
  return index == 0 ? pl::plugin::load_or_null(pl::plugin::own_descriptor) : nullptr;
}
