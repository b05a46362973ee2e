#include <alsa/asoundlib.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "apps/io/card/rtaudio/version.h"
#include "apps/io/failure.h"
#include "engine/error.h"

namespace pl {
namespace {

void ignore_alsa_message(const char* /*file*/, int /*line*/, const char* /*function*/, int /*fault*/,
                         const char* /*format*/, ...) {}

std::vector<Device> probe(RtAudio::Api api) {
  // ALSA would print several lines for each device that is not there.
  snd_lib_error_set_handler(ignore_alsa_message);
  RtAudio audio(api);
  std::vector<Device> devices;
  for (const auto& entry : probe_devices(audio)) {
    const RtAudio::DeviceInfo& info = entry.second;
    // A JACK client comes up once for each run of its ports.
    const auto is_same = [&](const Device& known) {
      return api == RtAudio::UNIX_JACK && known.name == info.name;
    };
    if (std::any_of(devices.begin(), devices.end(), is_same)) continue;
    devices.push_back({info.name, entry.first, info.inputChannels, info.outputChannels,
                       std::vector<Index>(info.sampleRates.begin(), info.sampleRates.end()),
                       info.preferredSampleRate, info.isDefaultInput, info.isDefaultOutput});
  }
  return devices;
}

}  // namespace

DeviceList list_devices(const std::string& backend) {
  // RtAudio puts the sound servers first, since one that runs holds the hardware.
  std::vector<RtAudio::Api> apis;
  RtAudio::getCompiledApi(apis);
  std::vector<std::string> names;
  for (const RtAudio::Api api : apis) {
    const std::string& name = names.emplace_back(RtAudio::getApiName(api));
    if (!backend.empty() && backend != name) continue;
    if (std::vector<Device> devices = probe(api); !devices.empty()) return {name, std::move(devices)};
  }
  if (!backend.empty() && std::find(names.begin(), names.end(), backend) == names.end())
    throw Error("--backend", fmt::format("there is no back end '{}'", backend), suggest(backend, names));
  throw Failure(backend.empty() ? fmt::format("{}", fmt::join(names, ", ")) : backend,
                "there is no free sound device", "plug one in, or start its sound server");
}

}  // namespace pl
