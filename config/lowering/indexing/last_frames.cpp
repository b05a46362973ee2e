#include "config/lowering/indexing/last_frames.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "config/lowering/elementwise.h"
#include "config/lowering/indexing/overlap_add.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/time.h"
#include "engine/limits.h"
#include "ops/time/crop.h"
#include "ops/time/global_pool.h"

namespace pl::lowering {
namespace {

/// The nodes from last frames to `result`, in order. Nothing if anything else of the signal leads there.
std::optional<std::set<NodeId>> nodes_after_last_frames(const Builder& builder, NodeId result) {
  std::set<NodeId> found;
  for (std::vector<NodeId> open{result}; !open.empty();) {
    spend_work(cost::kLookUp);
    const NodeId id = open.back();
    open.pop_back();
    if (!builder.is_signal(id) || !found.insert(id).second || builder.length_before_last_frame(id) != nullptr)
      continue;
    const Node& node = builder.graph()[id];
    if (!node.op || !node.op->is_framewise()) return std::nullopt;
    open.insert(open.end(), node.inputs.begin(), node.inputs.end());
  }
  return found;
}

/// The signal whose last frame is `x`, with time on a new first axis.
std::optional<Value> all_along(const Value& x) {
  Builder& builder = *x.builder;
  if (x.time || is_positional(x) || builder.is_tracing()) return std::nullopt;
  const std::optional<std::set<NodeId>> nodes = nodes_after_last_frames(builder, x.node);
  if (!nodes) return std::nullopt;
  std::optional<Length> shortest;
  for (const NodeId id : *nodes) {
    if (const Length* length = builder.length_before_last_frame(id))
      shortest = min(*length, shortest.value_or(*length));
  }
  if (!shortest) return std::nullopt;

  std::map<NodeId, NodeId> signals;
  for (const NodeId id : *nodes) {
    std::vector<NodeId> inputs = builder.graph()[id].inputs;
    OpPtr op = builder.graph()[id].op;
    if (const Length* length = builder.length_before_last_frame(id)) {
      // Signals join at their starts, and these must meet at their ends.
      const std::optional<double> surplus = (*length - *shortest).constant();
      if (!surplus) return std::nullopt;
      op = make_crop(std::llround(*surplus), 0);
    }
    for (NodeId& input : inputs) input = signals.contains(input) ? signals.at(input) : input;
    signals[id] = builder.add(std::move(op), std::move(inputs));
  }
  Value signal = unsqueeze(builder.wrap(signals.at(x.node), x.element, x.shape, {}, x.order), {0});
  signal.time = TimeAxis{0, *shortest};
  return signal;
}

}  // namespace

Value last_frames(const Value& x, Index count) {
  const Index axis = x.time->axis;
  const Value windows = count == 1 ? x : unfold(x, axis, {.taps = count});
  const Value last = along_time(windows, make_global_pool(Reduction::Last), 1).framewise();
  x.builder->keep_last_frame(last.node, windows.time->length, count > 1);
  return count == 1 ? last : squeeze(last, {axis});
}

std::optional<Value> at_end_of_zeros(const Value& frames, Index axis, const Length& length) {
  const std::optional<Value> signal = all_along(frames);
  if (!signal) return std::nullopt;
  const Length& count = signal->time->length;
  const Length lead = length - count - static_cast<double>(frames.shape[axis] - 1);
  if (!lead.constant()) return std::nullopt;

  Builder& builder = *frames.builder;
  const Value zero = builder.scalar(0, frames.element);
  const Value is_last =
      apply(Binary::Equal, positions_along(*signal, 0), builder.from_lengths({count - 1}, {}));
  const Value last = move_axis(where(is_last, *signal, zero), 0, axis);
  // A pad along time would give frames for a clip that is too short for the slice. Zeros among the taps do
  // not, but they add delay, which the most common case, a repeat of the last frame, can do without.
  if (lead.constant() > 1.0) return add_runs(pad(last, axis + 1, lead, 0, PadMode::Constant, zero), 1);
  return pad(add_runs(last, 1), axis, lead, 0, PadMode::Constant, zero);
}

}  // namespace pl::lowering
