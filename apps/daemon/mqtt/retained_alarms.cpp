#include "apps/daemon/mqtt/retained_alarms.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace pl {
namespace {

/// Their labels or numbers. Anyone may have published the message.
nlohmann::json active_channels(std::string_view retained) {
  const auto is_shallow = [](int depth, auto /*event*/, auto& /*value*/) { return depth <= 2; };
  nlohmann::json message = nlohmann::json::parse(retained, is_shallow, /*allow_exceptions=*/false);
  if (!message.is_object()) return nlohmann::json::array();
  if (message["channels"].is_array()) return message["channels"];
  return message["active"] == true ? nlohmann::json::array({0}) : nlohmann::json::array();
}

}  // namespace

bool tells_of_alarm(std::string_view retained) { return !active_channels(retained).empty(); }

std::vector<Activity> corrections_of(std::string_view retained, const Plan& plan, Index output,
                                     const Alarms::Open& open, Frames position) {
  const Port& port = plan.outputs[output];
  Alarms::Open told;
  for (const nlohmann::json& name : active_channels(retained)) {
    const auto is_named = [&](const std::string& label) { return name == label; };
    const Index channel =
        name.is_number_integer()
            ? name.get<Index>()
            : std::find_if(port.labels.begin(), port.labels.end(), is_named) - port.labels.begin();
    // An edit may have removed the channel. Any message replaces the retained one.
    told[{output, channel >= 0 && channel < port.channels() ? channel : 0}] = 0;
  }
  Alarms::Open own = open;
  std::erase_if(own, [&](const auto& alarm) { return alarm.first.first != output; });

  Alarms alarms;
  alarms.note_open(told);
  alarms.take_changes();
  alarms.end_others(own, std::vector<Frames>(plan.outputs.size(), port.ratio.floor_of(position)));
  alarms.note_open(own);
  return alarms.take_changes();
}

}  // namespace pl
