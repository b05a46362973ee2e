// In RtAudio 6, each instance gives the devices numbers of its own, and a call returns its fault.

#include "apps/io/card/rtaudio/version.h"

namespace pl {
namespace {

/// The device's number in another instance, or 0, which RtAudio refuses. A microphone and a speaker may share
/// a name, and so may two cards of one make, which then keep their numbers unless the list has changed.
unsigned number_among(const std::vector<std::pair<unsigned, RtAudio::DeviceInfo>>& devices,
                      const Device& wanted) {
  unsigned found = 0;
  for (const auto& [id, info] : devices) {
    const bool is_alike = info.name == wanted.name && (info.inputChannels > 0) == (wanted.inputs > 0);
    if (is_alike && (found == 0 || id == wanted.id)) found = id;
  }
  return found;
}

}  // namespace

std::vector<std::pair<unsigned, RtAudio::DeviceInfo>> probe_devices(RtAudio& audio) {
  audio.setErrorCallback([](RtAudioErrorType /*type*/, const std::string& /*message*/) {});
  std::vector<std::pair<unsigned, RtAudio::DeviceInfo>> devices;
  for (const unsigned id : audio.getDeviceIds()) devices.emplace_back(id, audio.getDeviceInfo(id));
  return devices;
}

// RtAudio lists just these two plugins, and then the cards.
bool is_alsa_hardware(const Device& device) {
  return device.name != "Default ALSA Device" && device.name != "PulseAudio Sound Server";
}

std::optional<std::string> open_stream(RtAudio& audio, const CardSetup& setup, CardRequest& request) {
  const auto devices = probe_devices(audio);
  request.input.deviceId = number_among(devices, setup.input.device);
  request.output.deviceId = number_among(devices, setup.output.device);
  if (audio.openStream(request.output.nChannels > 0 ? &request.output : nullptr, &request.input,
                       RTAUDIO_FLOAT32, setup.rate, &request.block, request.on_block, request.user,
                       &request.options) != RTAUDIO_NO_ERROR)
    return audio.getErrorText();
  audio.setErrorCallback([](RtAudioErrorType type, const std::string& message) {
    note_stream_fault(type == RTAUDIO_WARNING, message);
  });
  return std::nullopt;
}

}  // namespace pl
