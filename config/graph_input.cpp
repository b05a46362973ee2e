#include "config/graph_input.h"

#include <fmt/format.h>

#include <cmath>

#include "ops/filters/resample.h"
#include "pulse/plan/plan.h"

namespace pl {

NodeId add_graph_input(Graph& graph, const std::string& name, FrameType type, std::optional<double> stated,
                       const LoadOptions& options, bool is_only_input) {
  const std::optional<double> given = options.rate_of(name);
  if (given && (!std::isnormal(*given) || *given < 0))
    throw Error(fmt::format("the rate is {}", *given), "give the frames a second, above zero");
  // Among several inputs, a rate with no name may be another's.
  const bool is_its_own = is_only_input || options.rates.contains(name);
  if (!options.resample || !is_its_own || !stated || !given || *stated == *given) {
    return graph.add_input(name, std::move(type), stated ? stated : given);
  }
  const NodeId input = graph.add_input(name, std::move(type), given);
  const bool holds = (options.holds_sensor_edges && *given < kLowestSoundRate) ||
                     options.held_edges.contains(name) || (is_only_input && options.held_edges.contains(""));
  return graph.add(name + "/resampled", make_resample(*given, *stated, holds ? Edges::Hold : Edges::Zeros),
                   {input});
}

}  // namespace pl
