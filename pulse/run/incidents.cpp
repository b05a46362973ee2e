#include "pulse/run/incidents.h"

#include <fmt/format.h>

namespace pl {

Error Incidents::fault_error() const {
  return fault.at_frame(fault_place.frame).within(fmt::format("node '{}'", *fault_place.node));
}

std::vector<std::string> Incidents::warnings() const {
  std::vector<std::string> sentences;
  if (restarts > 0) {
    std::string sentence = "recurrent state turned NaN or infinite and started again " +
                           (restarts == 1 ? "once" : fmt::format("{} times", restarts));
    if (first_restart.node != nullptr) {
      sentence += fmt::format(", {}in node '{}' at its frame {}", restarts == 1 ? "" : "first ",
                              *first_restart.node, first_restart.frame);
    }
    sentences.push_back(std::move(sentence));
  }
  if (non_finite_outputs > 0) {
    sentences.push_back(fmt::format("{} {} of the output {} NaN or infinite", non_finite_outputs,
                                    non_finite_outputs == 1 ? "sample" : "samples",
                                    non_finite_outputs == 1 ? "is" : "are"));
  }
  return sentences;
}

void Incidents::add(const Incidents& other) {
  if (other.fault && !fault) {
    fault = other.fault;
    fault_place = other.fault_place;
  }
  if (restarts == 0) first_restart = other.first_restart;
  restarts += other.restarts;
  non_finite_outputs += other.non_finite_outputs;
}

}  // namespace pl
