#include "apps/io/card/devices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "apps/io/failure.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

/// Where the two sides of a card differ.
struct Direction {
  std::string_view noun;
  Index Device::*channels;
  bool Device::*is_default;
};

constexpr Direction kInput{"input", &Device::inputs, &Device::is_default_input};
constexpr Direction kOutput{"output", &Device::outputs, &Device::is_default_output};

const Device& default_device(const DeviceList& list, const Direction& direction) {
  const Device* best = nullptr;
  for (const Device& device : list.devices) {
    if (device.*direction.channels > 0 && (best == nullptr || device.*direction.is_default)) best = &device;
  }
  if (best != nullptr) return *best;
  throw Failure(list.backend, fmt::format("no free device has an {}", direction.noun),
                "plug one in, or choose another --backend");
}

const Device& named_device(const DeviceList& list, const std::string& word, const Direction& direction) {
  const std::optional<Index> number = parse_all<Index>(word);
  std::vector<const Device*> exact;
  std::vector<const Device*> partial;
  std::vector<std::string> names;
  for (const Device& device : list.devices) {
    names.push_back(device.name);
    if (device.name == word || number == std::ssize(names)) exact.push_back(&device);
    if (!number && lower_case(device.name).find(lower_case(word)) != std::string::npos)
      partial.push_back(&device);
  }
  std::vector<const Device*>& found = exact.empty() ? partial : exact;
  if (found.empty())
    throw Error(fmt::format("{} has no free device '{}'", list.backend, word), suggest(word, names));
  const std::string first = found.front()->name;
  // A microphone and a speaker often share a name.
  std::erase_if(found, [&](const Device* device) { return device->*direction.channels == 0; });
  if (found.size() == 1) return *found.front();
  throw Error(found.empty() ? fmt::format("'{}' has no {}", first, direction.noun)
                            : fmt::format("{} devices match '{}'", found.size(), word),
              "choose one by its number in 'pulseline live --list-devices'");
}

const Device& choose_output_device(const DeviceList& list, const CardChoice& choice, const Device& input) {
  if (!choice.output_device.empty())
    return *at_place("--output-device", [&] { return &named_device(list, choice.output_device, kOutput); });
  return !choice.device.empty() && input.outputs > 0 ? input : default_device(list, kOutput);
}

/// Without any `numbers`, the device's first `wanted`, as far as it has them.
CardSide choose_channels(const Device& device, const Direction& direction, std::vector<Index> numbers,
                         Index wanted) {
  const Index available = device.*direction.channels;
  if (numbers.empty()) {
    numbers.resize(std::min(wanted, available));
    std::iota(numbers.begin(), numbers.end(), 1);
  }
  CardSide side{device};
  for (const Index number : numbers) {
    if (number > available) {
      throw Error(fmt::format("'{}' has no {} channel {}", device.name, direction.noun, number),
                  fmt::format("choose from 1 to {}", available));
    }
    if (std::count(numbers.begin(), numbers.end(), number) > 1)
      throw Error(fmt::format("channel {} is given twice", number), "give each once");
    side.channels.push_back(number - 1);
  }
  return side;
}

Index choose_rate(const CardSetup& setup, std::optional<Index> asked, double wanted) {
  std::vector<Index> rates = setup.input.device.rates;
  if (!setup.output.channels.empty()) {
    const std::vector<Index>& others = setup.output.device.rates;
    std::erase_if(rates, [&](Index rate) { return std::count(others.begin(), others.end(), rate) == 0; });
  }
  if (rates.empty()) throw Error("the input and the output have no rate in common", "choose other devices");
  const auto offers = [&](auto rate) { return std::find(rates.begin(), rates.end(), rate) != rates.end(); };
  if (asked && !offers(*asked)) {
    throw Error("--device-rate", fmt::format("the card cannot run at {} Hz", *asked),
                fmt::format("choose from {}", fmt::join(rates, ", ")));
  }
  if (asked) return *asked;
  if (offers(wanted)) return static_cast<Index>(wanted);
  return offers(setup.input.device.preferred_rate) ? setup.input.device.preferred_rate : rates.back();
}

}  // namespace

const Device& choose_input_device(const DeviceList& list, const CardChoice& choice) {
  if (choice.device.empty()) return default_device(list, kInput);
  return *at_place("--device", [&] { return &named_device(list, choice.device, kInput); });
}

CardSetup choose_setup(const DeviceList& list, const CardChoice& choice, const CardNeeds& needs) {
  CardSetup setup{.backend = list.backend, .buffer = choice.buffer};
  const Device& input = choose_input_device(list, choice);
  setup.input =
      at_place("--channels", [&] { return choose_channels(input, kInput, choice.channels, needs.inputs); });
  if (needs.outputs > 0) {
    const Device& output = choose_output_device(list, choice, input);
    const Index copies = needs.inputs == 1 ? std::ssize(setup.input.channels) : 1;
    // Mono is heard in both ears.
    const Index wanted = std::max<Index>(copies * needs.outputs, 2);
    setup.output = at_place("--output-channels",
                            [&] { return choose_channels(output, kOutput, choice.output_channels, wanted); });
  }
  setup.rate = choose_rate(setup, choice.rate, needs.rate);
  return setup;
}

}  // namespace pl
