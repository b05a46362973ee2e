#pragma once

// The sound devices that there are, and the choice among them.

#include <optional>
#include <string>
#include <vector>

#include "engine/op.h"

namespace pl {

struct Device {
  std::string name;
  /// The back end's number for it.
  unsigned id = 0;
  /// Channels.
  Index inputs = 0;
  Index outputs = 0;
  std::vector<Index> rates;
  Index preferred_rate = 0;
  bool is_default_input = false;
  bool is_default_output = false;
};

struct DeviceList {
  std::string backend;
  std::vector<Device> devices;
};

/// Those of one back end, or if none is named, of the first that has any. Throws if there are none.
DeviceList list_devices(const std::string& backend);

/// What the flags ask for. Whatever is empty is chosen to suit the pipeline.
struct CardChoice {
  std::string backend;
  /// A name, a part of one, or a number in the list. The first serves for output too, if it can.
  std::string device;
  std::string output_device;
  /// Numbered from 1.
  std::vector<Index> channels;
  std::vector<Index> output_channels;
  std::optional<Index> rate;
  Frames buffer = 256;
};

/// What a pipeline would take and give with nothing adapted.
struct CardNeeds {
  Index inputs = 0;
  Index outputs = 0;
  double rate = 0;
};

/// One direction of a card.
struct CardSide {
  Device device;
  /// Numbered from 0. None if the side is not used.
  std::vector<Index> channels;
};

struct CardSetup {
  std::string backend;
  CardSide input;
  CardSide output;
  Index rate = 0;
  Frames buffer = 0;
};

/// These throw an Error that names the flag at fault.
const Device& choose_input_device(const DeviceList& list, const CardChoice& choice);
CardSetup choose_setup(const DeviceList& list, const CardChoice& choice, const CardNeeds& needs);

}  // namespace pl
