// RtAudio 5 numbers the devices by their order, and throws.

#include "apps/io/card/rtaudio/version.h"

namespace pl {
namespace {

/// JACK's devices are numbered by their ports, and RtAudio looks for the input only after it has made the
/// output's. Those may fill a gap that another program left, and so move the input's number.
unsigned number_beside_output(const CardSetup& setup, CardRequest request) {
  RtAudio rehearsal(RtAudio::UNIX_JACK);
  rehearsal.showWarnings(false);
  rehearsal.openStream(&request.output, nullptr, RTAUDIO_FLOAT32, setup.rate, &request.block,
                       request.on_block, nullptr, &request.options);
  for (unsigned id = setup.input.device.id;; ++id) {
    const RtAudio::DeviceInfo info = rehearsal.getDeviceInfo(id);
    if (!info.probed || info.name == setup.input.device.name) return id;
  }
}

void pass_on_fault(RtAudioError::Type type, const std::string& message) {
  note_stream_fault(type == RtAudioError::WARNING, message);
}

}  // namespace

std::vector<std::pair<unsigned, RtAudio::DeviceInfo>> probe_devices(RtAudio& audio) {
  audio.showWarnings(false);
  std::vector<std::pair<unsigned, RtAudio::DeviceInfo>> devices;
  for (unsigned id = 0, count = audio.getDeviceCount(); id < count; ++id) {
    if (RtAudio::DeviceInfo info = audio.getDeviceInfo(id); info.probed)
      devices.emplace_back(id, std::move(info));
  }
  return devices;
}

bool is_alsa_hardware(const Device& device) { return device.name.starts_with("hw:"); }

std::optional<std::string> open_stream(RtAudio& audio, const CardSetup& setup, CardRequest& request) try {
  const bool plays = request.output.nChannels > 0;
  audio.showWarnings(false);
  request.input.deviceId = setup.input.device.id;
  request.output.deviceId = setup.output.device.id;
  if (audio.getCurrentApi() == RtAudio::UNIX_JACK && plays && request.input.deviceId > 0)
    request.input.deviceId = number_beside_output(setup, request);
  audio.openStream(plays ? &request.output : nullptr, &request.input, RTAUDIO_FLOAT32, setup.rate,
                   &request.block, request.on_block, request.user, &request.options, pass_on_fault);
  return std::nullopt;
} catch (const RtAudioError& error) {
  return error.getMessage();
}

}  // namespace pl
