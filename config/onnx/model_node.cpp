// The three ways in which a model joins a pipeline: on the whole clip, on windows, and on windows with state.

#include "config/onnx/model_node.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/context.h"
#include "config/onnx/operators/random.h"
#include "config/onnx/time_tracer.h"
#include "engine/limits.h"
#include "ops/recurrent/feedback.h"
#include "ops/time/bound.h"
#include "ops/time/counter.h"
#include "ops/time/crop.h"
#include "pulse/plan/timing.h"

namespace pl::onnx {
namespace {

/// Whether the nodes from `first` on would give a window the same frames wherever in the signal it lay.
bool is_shift_invariant(const Graph& graph, NodeId first) {
  return std::all_of(graph.nodes().begin() + first, graph.nodes().end(), [](const Node& node) {
    const TimeRule rule = node.op ? streamable(node).time_rule() : TimeRule{};
    return !rule.window.reads_padding() && rule.window.upsample == 1 && !rule.length && !rule.recurrent &&
           !rule.whole_stream;
  });
}

class ModelNode {
 public:
  ModelNode(NodeRequest& request, const ModelData& model, const Weights& weights, const Binding& binding,
            Watcher watch)
      : request_(request),
        model_(model),
        weights_(weights),
        binding_(binding),
        watch_(std::move(watch)),
        prefix_(request.name.empty() ? "" : request.name + "/") {
    const Timing& timing = request.timing();
    const Binding::Signal* fastest = &binding_.signals.front();
    for (const Binding::Signal& signal : binding_.signals) {
      if (timing.ratio(signal.node).up == 0)
        throw Error("its input is a single frame that comes at flush", "give the model a signal");
      if (timing.ratio(signal.node).value() > timing.ratio(fastest->node).value()) fastest = &signal;
    }
    for (const Binding::Signal& signal : binding_.signals)
      rates_.push_back(timing.ratio(signal.node) * timing.ratio(fastest->node).inverse());
    clip_ = {fastest->node, timing.length(fastest->node), fastest->fixed_length};
    if (request.has("max_frames"))
      clip_.most_frames = rates_[0].inverse().ceil_of(request.get<Index>("max_frames"));
  }

  NodeId build() {
    const bool windowed = request_.has("window");
    for (const char* name : {"hop", "context", "state", "output_axis"}) {
      if (!windowed && request_.has(name))
        throw Error(fmt::format("'{}' needs a window", name), R"(add --window ("window" in a pipeline))");
    }
    if (windowed) {
      read_windows();
      clip_.fixed_length = fastest_window().taps;
      clip_.in_window = true;
    }
    if (request_.has("context")) {
      tracer_.emplace(fastest_window().taps);
      watch_ = [first = watch_, second = tracer_->watch_window()](auto&&... seen) {
        if (first) first(seen...);
        second(seen...);
      };
    }
    Builder builder(request_.graph, request_.dtype, prefix_, clip_, request_.quantize, request_.trace);
    const std::vector<Value> outputs = !windowed ? import_as_stream(builder, watch_)
                                       : tracer_ ? import_with_context(builder)
                                                 : import_on_windows(builder);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      builder.begin(binding_.outputs[i], "output");
      const NodeId frames = at_place(fmt::format("output '{}'", binding_.outputs[i]),
                                     [&] { return as_frames(outputs[i], binding_.outputs[i]); });
      request_.named_outputs.push_back({binding_.outputs[i], frames});
    }
    return request_.named_outputs.front().node;
  }

 private:
  /// The window over the first input. A context pads the clip, with enough at the end to fill the last
  /// window.
  Window first_window() const {
    const Frames window = request_.get<Index>("window");
    if (!request_.has("context")) return {.taps = window, .stride = request_.get_or("hop", window)};
    const Shape& context = request_.get<Shape>("context");
    if (context.size() > 2)
      throw Error("'context' has more than two numbers", "give the frames before and after");
    const Frames step = window - context.front() - context.back();
    if (step < 1) {
      throw Error(fmt::format("a context of {} and {} frames leaves nothing of a window of {}",
                              context.front(), context.back(), window),
                  "give less context");
    }
    if (request_.get_or("hop", step) != step)
      throw Error(fmt::format("with this context the windows are {} frames apart", step),
                  "leave out the hop");
    return {.taps = window,
            .stride = step,
            .pad_before = context.front(),
            .pad_after = context.back() + step - 1};
  }

  const Window& fastest_window() const {
    return windows_[std::find(rates_.begin(), rates_.end(), Ratio{}) - rates_.begin()];
  }

  /// The other inputs' windows cover the same time as the first's.
  void read_windows() {
    const Window first = first_window();
    for (std::size_t i = 0; i < rates_.size(); ++i) {
      const Binding::Signal& signal = binding_.signals[i];
      const Ratio ratio = rates_[i] * rates_[0].inverse();
      const std::string place = fmt::format("input '{}'", signal.name);
      if (first.taps % ratio.down != 0 || first.stride % ratio.down != 0 ||
          first.pad_before % ratio.down != 0) {
        throw Error(place,
                    fmt::format("the window or the {} is not a whole number of its frames",
                                request_.has("context") ? "context" : "hop"),
                    fmt::format("use multiples of {}", ratio.down));
      }
      Window& window = windows_.emplace_back(Window{.taps = ratio.floor_of(first.taps),
                                                    .stride = ratio.floor_of(first.stride),
                                                    .pad_before = ratio.floor_of(first.pad_before)});
      if (request_.has("context")) window.pad_after = window.taps - window.pad_before - 1;
      if (signal.fixed_length.value_or(windows_[i].taps) != windows_[i].taps) {
        throw Error(place,
                    fmt::format("it takes {} frames along axis {}, but the window has {}",
                                *signal.fixed_length, signal.axis, windows_[i].taps),
                    "use --window with that length, or name another axis");
      }
    }
  }

  Value signal_value(Builder& builder, std::size_t i) const {
    const Binding::Signal& signal = binding_.signals[i];
    builder.begin(signal.name, "input");
    const Length length = Length::variable().through({.stride = rates_[i].down, .upsample = rates_[i].up});
    const NodeId node = clip_.most_frames
                            ? builder.add(make_bound(length.frames_at(*clip_.most_frames)), {signal.node})
                            : signal.node;
    return builder.wrap(node, Element::Float, signal.shape, TimeAxis{signal.axis, length});
  }

  /// A value with no time axis for each position of a window along `x`.
  static Value windows_of(const Value& x, const Window& window) {
    return squeeze(unfold(x, x.time->axis, window).framewise(), {x.time->axis});
  }

  /// The constants that have a live parameter in them.
  NamedValues live_values(Builder& builder) const {
    NamedValues values;
    for (const auto& [name, literal] : binding_.constants) {
      const auto found = request_.live.find("constants." + name);
      if (found == request_.live.end()) continue;
      builder.begin(name, "input");
      values[name] = builder.live(found->second, literal);
    }
    return values;
  }

  std::vector<Value> import(Builder& builder, const std::vector<Value>& signals, NamedValues inputs,
                            const Watcher& watch) const {
    for (std::size_t i = 0; i < signals.size(); ++i)
      inputs[binding_.signals[i].name] = cast(signals[i], binding_.signals[i].element);
    const auto length_of = [&](std::size_t i) { return signals[i].dimension(binding_.signals[i].axis); };
    for (const auto& [name, literal] : binding_.constants) {
      if (inputs.contains(name)) continue;
      Value& value = inputs[name] = builder.constant(literal.tensor, literal.element);
      if (!binding_.time_axes.contains(name)) continue;
      Lengths dimensions = value.dimensions();
      for (const auto& [axis, signal] : binding_.time_axes.at(name)) dimensions[axis] = length_of(signal);
      value = expand_to(value, dimensions);
    }
    for (const auto& [name, literal] : binding_.lengths) {
      inputs[name] = builder.from_lengths(Lengths(literal.tensor.size(), length_of(0)),
                                          literal.tensor.shape(), literal.element);
    }
    std::vector<std::string> outputs = binding_.outputs;
    for (const Binding::State& state : binding_.states) outputs.push_back(state.output);
    builder.draws.seed = request_.get_or<Index>("seed", 0);
    return import_graph(builder, model_, weights_, std::move(inputs), outputs, watch);
  }

  std::vector<Value> import_as_stream(Builder& builder, const Watcher& watch) const {
    std::vector<Value> signals;
    for (std::size_t i = 0; i < rates_.size(); ++i) signals.push_back(signal_value(builder, i));
    NamedValues others = live_values(builder);
    // Only `trace_time` streams a model with state.
    for (const Binding::State& state : binding_.states)
      others[state.input] = builder.constant(Tensor::filled(state.shape, 0), state.element);
    return import(builder, signals, std::move(others), watch);
  }

  void trace_time() {
    spend_work(request_.graph.size() * cost::kObject);
    Graph scratch = request_.graph;
    ClipTerms clip = clip_;
    clip.in_window = false;
    Builder builder(scratch, request_.dtype, prefix_, clip, request_.quantize);
    try {
      import_as_stream(builder, tracer_->watch_stream(builder));
    } catch (const Error& error) {
      // Any other refusal is why the model has a window.
      if (error.is_over_limit()) throw;
    }
  }

  std::vector<Value> window_values(Builder& builder) const {
    std::vector<Value> windows;
    for (std::size_t i = 0; i < rates_.size(); ++i)
      windows.push_back(windows_of(signal_value(builder, i), windows_[i]));
    return windows;
  }

  /// The number of each window, if the model has random ops, which draw anew for each.
  std::optional<NodeId> call_number(Builder& builder, NodeId window) const {
    if (!draws_random_numbers(model_.graph)) return std::nullopt;
    return builder.add(make_counter({}, Timing(builder.graph()).length(window)), {window});
  }

  /// Runs the model once over the stream and cuts each window's result out of that, if that is provably the
  /// same.
  std::optional<std::vector<Value>> try_to_inline(Builder& builder) const {
    const NodeId first = builder.graph().size();
    std::vector<Value> outputs = import_as_stream(builder, {});
    if (!is_shift_invariant(builder.graph(), first)) return std::nullopt;
    const Length calls = Length::variable().through(windows_.front());
    for (Value& output : outputs) {
      if (!output.time || output.has_constant_node() || output.size() == 0) return std::nullopt;
      const Index axis = output.time->axis;
      const Ratio frames_a_call =
          Ratio::nearest(output.time->length.slope()) * Ratio::of(windows_.front().stride, 1);
      const Frames frames = output.time->length.frames_at(windows_.front().taps);
      if (frames_a_call.down != 1 || frames == 0) return std::nullopt;
      builder.begin("windows", "output");
      const Index after = output.elements_after_time();
      const Value plain =
          reshape_frames(output, {output.size() / after, 1, after}, TimeAxis{1, output.time->length});
      const Value runs = unfold(plain, 1, {.taps = frames, .stride = frames_a_call.up});
      Shape shape = output.shape;
      shape[axis] *= frames;
      // A model may ignore the last frames of its window, but an incomplete window still gives nothing.
      output =
          reshape_frames(along_time(runs, make_crop_to(0, builder.in_pipeline(calls)), calls), shape, {});
    }
    return outputs;
  }

  /// A function that takes back all that is imported from now on.
  std::function<void()> checkpoint(Builder& builder) const {
    spend_work(builder.graph().size() * cost::kObject);
    return [&builder, trace = request_.trace, before = builder.graph(), fresh = builder,
            traced = request_.trace != nullptr ? *request_.trace : WeightTrace{}] {
      builder.graph() = before;
      builder = fresh;
      if (trace != nullptr) *trace = traced;
    };
  }

  std::vector<Value> import_inlined_or_by_window(Builder& builder) const {
    // A call sees one value of a parameter, so windows that overlap cannot share their work across a change.
    if (windows_.size() == 1 && windows_[0].stride < windows_[0].taps && request_.live.empty() && !tracer_) {
      const std::function<void()> undo = checkpoint(builder);
      try {
        if (auto outputs = try_to_inline(builder)) return *outputs;
      } catch (const Error&) {
        // The model needs its whole window. Any real fault shows again below.
      }
      undo();
    }
    const std::vector<Value> windows = window_values(builder);
    builder.draws.call_number = call_number(builder, windows.front().node);
    return import(builder, windows, live_values(builder), watch_);
  }

  /// Traces that one node holds all of the model's weights.
  void note_all_held(Builder& builder, NodeId node) const {
    for (Index place = 0; const auto& [name, found] : weights_.found()) {
      const Value constant = builder.constant(found.literal.tensor, found.literal.element);
      weights_.note(name, constant);
      builder.note_held(node, place++, constant);
    }
  }

  std::vector<Value> import_with_state(Builder& builder) const {
    // Integers among the state need float64. The body's inputs and outputs all have one precision, so then
    // they all do.
    const bool needs_doubles = std::any_of(binding_.states.begin(), binding_.states.end(), [&](auto& state) {
      return builder.storage(state.element) == DType::Float64;
    });
    const Element border = needs_doubles ? Element::Double : Element::Float;
    Graph body;
    Builder inner(body, request_.dtype, prefix_, {}, request_.quantize);
    const auto add_input = [&](const std::string& name, const Shape& shape, Element element) {
      return inner.wrap(body.add_input(name, {shape, inner.storage(border)}), element, shape);
    };
    std::vector<NodeId> operands;
    std::vector<Value> signals;
    for (const Value& window : window_values(builder)) {
      operands.push_back(builder.stored(window, identity_order(window.rank()), border));
      signals.push_back(add_input(binding_.signals[signals.size()].name, window.shape, Element::Float));
    }
    NamedValues others;
    for (const auto& [name, value] : live_values(builder)) {
      operands.push_back(builder.stored(value, identity_order(value.rank()), border));
      others[name] = add_input(name, value.shape, value.element);
    }
    if (const std::optional<NodeId> number = call_number(builder, operands.front())) {
      operands.push_back(*number);
      inner.draws.call_number = body.add_input("call", builder.graph()[*number].type);
    }
    for (const Binding::State& state : binding_.states)
      others[state.input] = add_input(state.input, state.shape, state.element);
    std::vector<Value> outputs = import(inner, signals, others, watch_);
    for (const Value& output : outputs)
      body.add_output("", inner.stored(output, identity_order(output.rank()), border));
    for (std::size_t i = 0; i < binding_.states.size(); ++i) {
      const Binding::State& state = binding_.states[i];
      const Shape& given = outputs[binding_.outputs.size() + i].shape;
      if (without_unit_axes(given) == without_unit_axes(state.shape)) continue;
      throw Error(fmt::format("the state '{}' is {}, but '{}' gives {}", state.input, to_string(state.shape),
                              state.output, to_string(given)),
                  "map each state to the output of the same shape");
    }
    outputs.resize(binding_.outputs.size());

    builder.begin("calls", "model");
    const NodeId calls = builder.add(make_feedback(std::move(body), std::ssize(binding_.states)), operands);
    if (request_.trace != nullptr) note_all_held(builder, calls);
    const Value all = builder.wrap(calls, border, builder.graph()[calls].type.shape);
    builder.end(all);
    Index next = 0;
    for (Value& output : outputs) {
      const Index first = std::exchange(next, next + output.size());
      output = reshape_frames(part(all, 0, first, next), output.shape, {});
    }
    return outputs;
  }

  std::vector<Value> import_on_windows(Builder& builder) const {
    return binding_.states.empty() ? import_inlined_or_by_window(builder) : import_with_state(builder);
  }

  /// Only an import shows whether a result outlasts the clip. If one does, it is done again with more
  /// padding.
  std::vector<Value> import_with_context(Builder& builder) {
    const std::function<void()> undo = checkpoint(builder);
    std::vector<Value> outputs = import_on_windows(builder);
    trace_time();
    Frames reach = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (const std::optional<TimeAxis> time = tracer_->time_of(binding_.outputs[i]))
        reach = std::max(reach, reach_past_clip(outputs[i], *time, fastest_window()));
    }
    if (reach == 0) return outputs;
    require(reach < INT32_MAX, "its result is far longer than its input");
    Frames common = 1;
    for (const Ratio& rate : rates_) common = std::lcm(common, rate.down);
    for (std::size_t i = 0; i < rates_.size(); ++i)
      windows_[i].pad_after += rates_[i].floor_of(round_up(reach, common));
    undo();
    return import_on_windows(builder);
  }

  std::optional<Index> output_axis(const Value& x) const {
    if (!request_.has("output_axis")) return std::nullopt;
    const Index axis = request_.get<Index>("output_axis");
    if (axis < -x.rank() || axis >= x.rank() || x.size() == 0) {
      throw Error(fmt::format("its shape {} has no axis {} with frames on it", to_string(x.shape), axis),
                  "choose another 'output_axis'");
    }
    return x.axis(axis);
  }

  /// A result without time, such as a class, stays one frame a call. If time could not be followed to the
  /// `output_axis`, the frames on it are taken to span the window.
  Value joined(const Value& x, const std::string& name) const {
    std::optional<TimeAxis> time = tracer_->time_of(name);
    if (const std::optional<Index> axis = output_axis(x); axis && (!time || time->axis != axis)) {
      const Ratio rate = Ratio::of(x.shape[*axis], fastest_window().taps);
      time = TimeAxis{*axis, Length::variable().through({.stride = rate.down, .upsample = rate.up})};
    }
    return time && x.size() > 0 ? join_windows(x, *time, fastest_window()) : x;
  }

  NodeId as_frames(Value x, const std::string& name) const {
    Builder& builder = *x.builder;
    if (!x.time) builder.refuse_first_frame(x.node);
    builder.refuse_last_frames(x.node);
    if (tracer_) {
      x = joined(x, name);
    } else if (const std::optional<Index> axis = output_axis(x)) {
      x.time = TimeAxis{*axis, Length::variable(), x.shape[*axis]};
    }
    x = x.time && x.time->inner > 1 ? with_plain_time(x) : builder.signal(x);
    builder.refuse_unknown_length(x.node);
    return builder.shaped(builder.stored(x, identity_order(x.rank()), Element::Float),
                          frame_shape_of(x.shape));
  }

  NodeRequest& request_;
  const ModelData& model_;
  const Weights& weights_;
  const Binding& binding_;
  Watcher watch_;
  std::string prefix_;
  ClipTerms clip_;
  /// For each signal: its rate as a share of the fastest, and its window.
  std::vector<Ratio> rates_;
  std::vector<Window> windows_;
  /// Only with a context.
  std::optional<TimeTracer> tracer_;
};

}  // namespace

NodeId add_model_node(NodeRequest& request, const ModelData& model, const Weights& weights,
                      const Binding& binding, const Watcher& watch) {
  return ModelNode(request, model, weights, binding, watch).build();
}

}  // namespace pl::onnx
