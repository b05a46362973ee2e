#include "api/pipeline.h"

#include <fmt/format.h>

#include <cmath>

#include "web/native/exchange.h"
#include "web/native/request.h"
#include "web/native/results.h"

namespace pl::web {

/// Takes a Request, and replies with the plan's description. The plan lasts as long as the instance.
PULSELINE_EXPORT Result pipeline_load() {
  return guarded([] {
    const Request request = parse_request(exchange());
    auto plan = load_pipeline(request.name, request.options).plan;
    exchange() = describe(*plan);
    return new std::shared_ptr<const Plan>(std::move(plan));
  });
}

/// Takes a parameter's name, and gives its number.
PULSELINE_EXPORT Result pipeline_find_parameter(const std::shared_ptr<const Plan>* plan) {
  return guarded([&] {
    std::vector<std::string> names;
    for (const GraphParameter& parameter : (*plan)->parameters) names.push_back(parameter.name);
    const auto found = std::find(names.begin(), names.end(), exchange());
    if (found != names.end()) return found - names.begin();
    throw Error(fmt::format("there is no parameter '{}'", exchange()),
                names.empty() ? "declare it in the pipeline's `parameters`" : suggest(exchange(), names));
  });
}

/// Fails unless a stream would take this change.
PULSELINE_EXPORT Result pipeline_check_change(const std::shared_ptr<const Plan>* plan, int number,
                                              double value, double ramp) {
  return guarded([&] {
    constexpr double kLongestRamp = 0x1p53;
    const GraphParameter& parameter = (*plan)->parameters[number];
    if (std::isfinite(value) && ramp >= 0 && ramp <= kLongestRamp) return parameter.check(value);
    throw Error(fmt::format("parameter '{}'", parameter.name),
                fmt::format("it cannot go to {} over {} frames", value, ramp),
                "give a finite value, and a ramp of 0 or more");
  });
}

}  // namespace pl::web
