#include "ops/spec/op_spec.h"

#include <fmt/format.h>

#include "pulse/plan/timing.h"

namespace pl {

const Timing& NodeRequest::timing() const {
  if (!timed) timed = std::make_shared<Timing>(graph);
  timed->extend(graph);
  return *timed;
}

NodeId NodeRequest::add(OpPtr op, std::vector<NodeId> operands) const {
  std::string part = fmt::format("{}/{}.{}", name, op->name(), graph.size() - first_part);
  return graph.add(std::move(part), std::move(op), std::move(operands));
}

NodeId NodeRequest::add_constant(const Tensor& value) const {
  return graph.add_constant(name + "/value", value.cast(dtype));
}

}  // namespace pl
