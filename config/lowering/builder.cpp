#include "config/lowering/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "engine/evaluate.h"
#include "ops/attention/attention.h"
#include "ops/math/cast.h"
#include "ops/shape/rearrange.h"
#include "ops/time/counter.h"
#include "ops/time/first_frame.h"
#include "pulse/plan/timing.h"

namespace pl::lowering {

bool keeps_elements(const Node& node) {
  return node.as<Reshape>() != nullptr || (node.op && node.op->name() == "cast");
}

void Builder::begin(const std::string& name, std::string_view type) {
  name_ = prefix_ + name;
  place_ = fmt::format("node '{}' ({})", name, type);
  first_new_ = graph().size();
  has_assumed_long_clip_ = false;
}

void Builder::end(const Value& result) {
  if (result.node >= first_new_) graph().rename(result.node, unique(name_));
}

std::string Builder::unique(const std::string& name) {
  return names_.insert(name).second ? name : fmt::format("{}.{}", name, graph().size());
}

void Builder::refuse_first_frame(NodeId node) const {
  if (is_first_frame(node))
    at_place(first_frames_.at(node), [] { refuse_streaming("it keeps only the first frames of the clip"); });
}

void Builder::keep_last_frame(NodeId node, const Length& length, bool is_run) {
  last_frames_.emplace(node, length);
  if (is_run) cutters_of_last_frames_.insert(place_);
}

const Length* Builder::length_before_last_frame(NodeId node) const {
  const auto found = last_frames_.find(node);
  return found == last_frames_.end() ? nullptr : &found->second;
}

void Builder::refuse_last_frames(NodeId node) const {
  if (!reducers_.contains(node) || !cutters_of_last_frames_.contains(reducers_.at(node))) return;
  at_place(reducers_.at(node), [] {
    refuse_streaming(
        "it takes frames counted from the end of the clip, as a cache does. If no output that you need comes "
        "from it, ask only for the others");
  });
}

void Builder::refuse_waiting_for(const std::string& reducer) const {
  if (cutters_of_last_frames_.contains(reducer))
    refuse_streaming(fmt::format("it needs the last frames of the clip, from {}, before the end", reducer));
  refuse_streaming(
      reducer == place_
          ? "it reduces over all of time, and needs the result at every frame"
          : fmt::format("at every frame it needs the result of {}, which reduces over all of time", reducer));
}

NodeId Builder::spread_first_frame(NodeId node, NodeId partner, std::optional<Frames> run) {
  const Timing timing(graph());
  const Ratio ratio = timing.ratio(partner) * timing.ratio(node).inverse();
  const Length length = timing.length(partner);
  const double lead = std::ceil((length / ratio.value() - timing.length(node)).range().second);
  return graph().add(fmt::format("{}/opening.{}", name_, graph().size()),
                     make_first_frame({ratio, length, std::max<Frames>(std::llround(lead), 0), run}), {node});
}

const std::string* Builder::spread_among_signals(bool is_framewise, std::vector<NodeId>& inputs) {
  const auto is_first = [&](NodeId input) { return is_first_frame(input); };
  const auto first = std::find_if(inputs.begin(), inputs.end(), is_first);
  if (first == inputs.end()) return nullptr;
  const auto waits = [&](NodeId input) { return reducers_.contains(input); };
  if (!is_framewise || std::any_of(inputs.begin(), inputs.end(), waits)) refuse_first_frame(*first);
  const auto partner = std::find_if(inputs.begin(), inputs.end(),
                                    [&](NodeId input) { return is_signal(input) && !is_first(input); });
  if (partner == inputs.end()) return &first_frames_[*first];
  for (NodeId& input : inputs) {
    if (is_first(input)) input = spread_first_frame(input, *partner);
  }
  return nullptr;
}

// While a layer waits for its lookahead, its queries and its residual wait with it. To compute those frames
// again, a restore would run the layer before over them, and the one before that over twice as many: work
// that grows with the square of the depth. Saving them stops the replay at each layer.
Index Builder::save_waiting_inputs(const Op& op, std::vector<NodeId>& inputs) {
  const auto waits_of = [&](NodeId node) { return waits_.contains(node) ? waits_.at(node) : 0; };
  const auto* attention = dynamic_cast<const Attention*>(&op);
  Index most = 0;
  for (const NodeId input : inputs) most = std::max(most, waits_of(input));
  if (attention != nullptr && attention->params().band.waits()) ++most;
  if (most == 0 || is_tracing()) return most;
  // The cache is saved as it is, and what follows from frame numbers is cheap to compute.
  for (NodeId& input : std::span(inputs).subspan(attention != nullptr ? 1 : 0)) {
    const bool is_dear = is_signal(input) && !reducers_.contains(input) && !is_first_frame(input) &&
                         !follows_positions(input) && !stored_tables_.contains(input);
    if (is_dear && waits_of(input) < most)
      input = graph().add(fmt::format("{}/saved.{}", name_, graph().size()), make_saved(), {input});
  }
  return most;
}

NodeId Builder::add(OpPtr op, std::vector<NodeId> inputs) {
  const TimeRule rule = dynamic_cast<const Streamable&>(*op).time_rule();
  const std::string* first_frame_of = spread_among_signals(rule.is_framewise(), inputs);
  const std::string* reducer = nullptr;
  bool streams = !rule.is_framewise();
  for (const NodeId input : inputs) {
    if (const auto found = reducers_.find(input); found != reducers_.end()) {
      reducer = &found->second;
    } else if (is_signal(input)) {
      streams = true;
    }
  }
  if (reducer != nullptr && streams) refuse_waiting_for(*reducer);
  const Index waits = save_waiting_inputs(*op, inputs);
  std::string name = fmt::format("{}/{}.{}", name_, op->name(), graph().size());
  const NodeId id = add_or_fold(graph(), std::move(name), op, inputs);
  if (waits > 0) waits_[id] = waits;
  if (trace_ != nullptr && graph()[id].constant) trace_->foldings[id] = {std::move(op), std::move(inputs)};
  if (reducer != nullptr || rule.whole_stream) reducers_[id] = reducer != nullptr ? *reducer : place_;
  if (reducer == nullptr && !streams && !graph()[id].constant) live_.insert(id);
  if (first_frame_of != nullptr) first_frames_[id] = *first_frame_of;
  follow_positions(id);
  follow_known_values(id);
  return id;
}

NodeId Builder::replace(NodeId old, std::vector<NodeId> inputs) {
  const NodeId id = add(graph()[old].op, std::move(inputs));
  graph().rename(id, graph()[old].name);
  graph().rename(old, graph()[old].name + "/unused");
  if (trace_ != nullptr && trace_->copies.contains(old)) trace_->copies[id] = trace_->copies.at(old);
  return id;
}

Value Builder::wrap(NodeId node, Element element, Shape shape, std::optional<TimeAxis> time, Shape order) {
  // `add` refuses a result of the whole clip that meets a signal. This catches one that meets a constant with
  // a time axis, as in `zeros_like(x) + x.sum()`.
  if (time && !time->length.constant() && reducers_.contains(node)) refuse_waiting_for(reducers_.at(node));
  if (order.empty()) order = identity_order(std::ssize(shape));
  return {this, element, std::move(shape), std::move(time), node, std::move(order)};
}

Value Builder::constant(const Tensor& tensor, Element element) {
  return wrap(graph().add_constant(name_ + "/constant", tensor.cast_lazily(storage(element))), element,
              tensor.shape());
}

Value Builder::live(NodeId node, const Literal& literal) {
  live_.insert(node);
  const bool is_one_number = graph()[node].type.size() == 1;
  const Value given = wrap(node, Element::Float, is_one_number ? Shape{} : literal.tensor.shape());
  return expand(cast(given, literal.element), literal.tensor.shape());
}

Value Builder::from_lengths(Lengths values, const Shape& shape, Element element) {
  std::vector<double> numbers;
  for (const Length& value : values) {
    if (!value.constant()) {
      return {.builder = this,
              .element = element,
              .shape = shape,
              .order = identity_order(std::ssize(shape)),
              .symbols = std::move(values)};
    }
    numbers.push_back(*value.constant());
  }
  return constant(Tensor(shape, numbers), element);
}

NodeId Builder::shaped(NodeId node, const Shape& shape) {
  return graph()[node].type.shape == shape ? node : add(make_reshape(shape), {node});
}

NodeId Builder::in_dtype(NodeId node, DType dtype) {
  return graph()[node].type.dtype == dtype ? node : add(make_cast(graph()[node].type), {node});
}

NodeId Builder::stored(const Value& value, const Shape& order, Element element) {
  if (value.is_symbolic())
    refuse_streaming("it computes with the length of the clip, which a stream does not know");
  if (value.formulas) {
    require(value.time.has_value(), "it takes an index along time where a tensor of fixed size belongs");
    return stored(signal(value), order, element);
  }
  const NodeId node = in_dtype(value.node, storage(element));
  const OpPtr move =
      make_transpose(permuted(value.shape, value.order), permuted(inverse_order(value.order), order));
  return dynamic_cast<const Remap*>(move.get()) != nullptr ? add(move, {node})
                                                           : shaped(node, permuted(value.shape, order));
}

NodeId Builder::counter_of(const Length& length) {
  if (!length.is_monotone() || length.slope() <= 0)
    refuse_streaming("it makes a tensor whose length does not grow with the clip's");
  return add(make_counter(Ratio::nearest(length.slope()), in_pipeline(length)), {clip_.fastest_input});
}

Value Builder::signal(const Value& value) {
  if (value.pairs) refuse_pairs();
  if (value.formulas) return wrap(add_formulas(value), value.element, value.shape, value.time);
  if (!value.time || value.is_symbolic() || (is_signal(value.node) && !is_first_frame(value.node)))
    return value;
  // Adding zero times the frame's number repeats the one frame at every instant.
  const Value zeros = wrap(counter_of(value.time->length), Element::Double, {}) * 0;
  Value result = cast(zeros + wrap(value.node, value.element, value.shape, {}, value.order), value.element);
  result.time = value.time;
  return result;
}

void Builder::note_held(NodeId node, Index place, const Value& constant,
                        const std::function<Tensor(const Tensor&)>& arrange) const {
  if (trace_ == nullptr) return;
  const Tensor in_node =
      positions(permuted(constant.shape, constant.order)).transposed(inverse_order(constant.order));
  trace_->copies[node][place] = {constant.node, arrange(in_node)};
}

}  // namespace pl::lowering
