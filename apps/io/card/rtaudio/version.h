#pragma once

// What differs between RtAudio 5 and 6. version_5.cpp and version_6.cpp each define it all.

#include <RtAudio.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "apps/io/card/devices.h"

namespace pl {

/// The devices that answer, each with its number. Nothing is printed.
std::vector<std::pair<unsigned, RtAudio::DeviceInfo>> probe_devices(RtAudio& audio);

/// Whether an ALSA device is a card itself, with no plugin before it.
bool is_alsa_hardware(const Device& device);

/// A stream of float32 to open. `open_stream` corrects the block and the options to what it got.
struct CardRequest {
  /// The output has no channels if it is not used.
  RtAudio::StreamParameters input;
  RtAudio::StreamParameters output;
  unsigned block = 0;
  RtAudio::StreamOptions options;
  RtAudioCallback on_block = nullptr;
  void* user = nullptr;
};

/// Finds the setup's devices, whose numbers may have changed, and opens the stream. Returns RtAudio's
/// message if that fails. Later faults go to `note_stream_fault`.
std::optional<std::string> open_stream(RtAudio& audio, const CardSetup& setup, CardRequest& request);

/// Defined in card.cpp. RtAudio calls it on the thread that met the fault.
void note_stream_fault(bool is_warning, const std::string& message);

}  // namespace pl
