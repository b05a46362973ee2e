#include "apps/daemon/core/pipelines/pulse_work.h"

#include <algorithm>
#include <cmath>

#include "pulse/plan/enclosing.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

double frame_work(const Graph& graph, const Node& node) {
  const auto written = static_cast<double>(node.type.size());
  double work = std::max(written, node.op->macs(graph.types_of(node.inputs), node.type));
  if (const auto* enclosing = node.as<Enclosing>()) {
    const Graph& body = enclosing->body();
    double inside = 0;
    for (NodeId id = 0; id < body.size(); ++id) inside += body[id].op ? frame_work(body, body[id]) : 0;
    work = std::max(work, inside);
  }
  return work;
}

}  // namespace

PulseWork estimate_pulse_work(const Pipeline& pipeline) {
  const Graph& graph = pipeline.optimised;
  const Timing timing(graph);
  const auto pulse = static_cast<double>(pipeline.plan->pulse);
  PulseWork work;
  double most = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (!node.op) continue;
    const double frames = pulse * timing.ratio(id).value();
    const double each = frame_work(graph, node);
    const NodeId first = node.inputs.front();
    const double read = graph[first].constant ? 0
                                              : pulse * timing.ratio(first).value() *
                                                    static_cast<double>(graph[first].type.size());
    const double peak = std::max(std::max(std::ceil(frames), 1.0) * each, read);
    work.average += std::max(frames * each, read);
    work.peak += peak;
    if (peak > most) work.heaviest = node.place();
    most = std::max(most, peak);
  }
  return work;
}

}  // namespace pl
