#include "train/tape.h"

#include <bit>
#include <utility>

#include "ops/kernels/gradients.h"

namespace pl {
namespace {

using Role = TrainingGraph::Role;

int size_class(Index bytes) { return std::bit_width(static_cast<std::uint64_t>(bytes)); }

FrameRange hull(FrameRange a, FrameRange b) {
  if (a.count() == 0 || b.count() == 0) return a.count() == 0 ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// The frames of its first input, padding included, that an op reads to give `output`.
FrameRange frames_read(const TimeRule& rule, FrameRange output, Frames input_length) {
  if (rule.whole_stream) return {0, input_length};
  const Window& window = rule.window;
  const FrameRange under{window.start(output.begin), window.start(output.end - 1) + window.extent()};
  // A pad that mirrors or repeats reads real frames in place of those that are missing.
  return {under.begin - (under.end > input_length ? rule.reach_back : 0),
          under.begin < 0 ? std::max(under.end, rule.least_to_start) : under.end};
}

/// Steps only read their inputs, but a line is writable.
std::byte* bytes_of(const Tensor& tensor) { return const_cast<std::byte*>(tensor.bytes()); }

void add_gradient(const FrameRun& from, const FrameRun& to, FrameRange frames, const FrameType& type) {
  with_type(type.dtype, [&]<class T>(T) {
    gradient_kernels<T>().add(reinterpret_cast<const T*>(from.gradient + from.offset(frames.begin)),
                              reinterpret_cast<T*>(to.gradient + to.offset(frames.begin)),
                              frames.count() * type.size());
  });
}

}  // namespace

std::byte* Tape::Memory::take(Index bytes) {
  const int size = size_class(bytes);
  if (free_[size].empty()) return all_[size].emplace_back(Index{1} << size).data();
  std::byte* block = free_[size].back();
  free_[size].pop_back();
  return block;
}

void Tape::Memory::give_back(std::byte*& block, Index bytes) {
  if (block != nullptr) free_[size_class(bytes)].push_back(std::exchange(block, nullptr));
}

void Tape::Memory::give_back_all() {
  for (std::size_t size = 0; size < all_.size(); ++size) {
    free_[size].clear();
    for (const Buffer& buffer : all_[size]) free_[size].push_back(buffer.data());
  }
}

Tape::Tape(const Network& network)
    : network_(network), graph_(network.graph()), values_(graph_.output() + 1) {
  for (NodeId id = 0; id <= graph_.output(); ++id) {
    if (graph_.role(id) != Role::Computed) continue;
    const Backward& backward = network_.layer(id).backward;
    values_[id].is_read_backward = backward.reads_output;
    for (const NodeId input : graph_.graph()[id].inputs) {
      values_[input].last_reader = id;
      values_[input].is_read_backward |= backward.reads_inputs;
    }
  }
}

std::byte* Tape::take_zeros(Index bytes) {
  return static_cast<std::byte*>(std::memset(memory_.take(bytes), 0, bytes));
}

void Tape::find_ranges(FrameRange segment) {
  for (Value& value : values_) value.range = {};
  values_.back().range = segment;
  for (NodeId id = graph_.output(); id >= 0; --id) {
    Value& value = values_[id];
    if (graph_.role(id) != Role::Computed || value.range.count() == 0) continue;
    const TimeRule& rule = network_.layer(id).rule;
    // An op that expands each frame into several gives all of them or none.
    const Frames run = rule.window.stride == 1 ? rule.window.upsample : 1;
    value.range = FrameRange{value.range.begin / run * run, round_up(value.range.end, run)}.within(
        {0, given_->lengths[id]});
    const std::vector<NodeId>& inputs = graph_.graph()[id].inputs;
    value.reads = frames_read(rule, value.range, given_->lengths[inputs[0]]);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      FrameRange& range = values_[inputs[i]].range;
      range = hull(range, i == 0 ? value.reads.within({0, given_->lengths[inputs[0]]}) : value.range);
    }
  }
}

FrameRun Tape::forward(const GivenSignals& given, FrameRange segment, bool for_backward,
                       const Watcher& watch) {
  given_ = &given;
  memory_.give_back_all();
  find_ranges(segment);
  for (NodeId id = 0; id <= graph_.output(); ++id) {
    const Node& node = graph_.graph()[id];
    Value& value = values_[id];
    value.run = {.first = value.range.begin, .frame_bytes = node.type.bytes()};
    value.padded = {};
    if (graph_.role(id) == Role::Constant) value.run = {bytes_of(network_.constant(id))};
    if (graph_.role(id) == Role::Given && value.range.count() > 0)
      value.run.values = bytes_of(given.frames.at(id)) + value.range.begin * value.run.frame_bytes;
    if (graph_.role(id) == Role::Computed && value.range.count() > 0) compute(id);
    if (watch && graph_.role(id) != Role::Constant) watch(id, value.run, value.range);
    if (graph_.role(id) != Role::Computed) continue;

    if (!for_backward || !network_.layer(id).backward.reads_inputs)
      memory_.give_back(value.padded.values, value.padded_bytes());
    for (const NodeId input : node.inputs) {
      Value& read = values_[input];
      if (graph_.role(input) == Role::Computed && read.last_reader == id &&
          !(for_backward && read.is_read_backward))
        memory_.give_back(read.run.values, read.bytes());
    }
  }
  Value& output = values_.back();
  if (for_backward) output.run.gradient = take_zeros(output.bytes());
  return output.run;
}

void Tape::pad_first_input(NodeId id) {
  const NodeId input = graph_.graph()[id].inputs[0];
  Value& value = values_[id];
  const FrameRange real = value.reads.within({0, given_->lengths[input]});
  if (graph_.role(input) == Role::Constant || real == value.reads) return;
  const FrameRun& source = values_[input].run;
  FrameRun& padded = value.padded = {.first = value.reads.begin, .frame_bytes = source.frame_bytes};
  padded.values = take_zeros(value.padded_bytes());
  if (const std::optional<Tensor>& fill = network_.layer(id).rule.fill) {
    const FrameType& type = graph_.graph()[input].type;
    const Tensor frame = fill->cast(type.dtype).broadcast_to(type.shape);
    for (Frames t = value.reads.begin; t < value.reads.end; ++t)
      std::memcpy(padded.values + padded.offset(t), frame.bytes(), padded.frame_bytes);
  }
  if (real.count() == 0) return;
  std::memcpy(padded.values + padded.offset(real.begin), source.values + source.offset(real.begin),
              real.count() * source.frame_bytes);
}

void Tape::compute(NodeId id) {
  const std::vector<NodeId>& inputs = graph_.graph()[id].inputs;
  const Network::Layer& layer = network_.layer(id);
  Value& value = values_[id];
  pad_first_input(id);
  value.run.values = memory_.take(value.bytes());
  lines_.clear();
  operands_.clear();
  for (const NodeId input : inputs) {
    const FrameRun& run =
        lines_.empty() && value.padded.values != nullptr ? value.padded : values_[input].run;
    operands_.push_back({static_cast<int>(lines_.size()), 0, 0});
    lines_.push_back({run.values, run.first, 0, run.frame_bytes});
  }
  if (!layer.step) {
    std::memcpy(value.run.values, lines_[0].frame(value.reads.begin), value.bytes());
    return;
  }

  const Advance input_clock{.total = given_->lengths[inputs[0]]};
  const Index state_bytes = round_up(layer.step->state_bytes(), kAlignment);
  auto* state = scratch_.take<std::byte>(state_bytes + layer.step->work_bytes(1));
  std::memset(state, 0, state_bytes);
  const FrameRange all = layer.rule.whole_stream ? value.reads : value.range;
  Report report;
  for (Frames first = all.begin; first < all.end; first += layer.most_frames) {
    layer.step->run({.first = first,
                     .count = std::min(layer.most_frames, all.end - first),
                     .output = value.run.values + (layer.rule.whole_stream ? 0 : value.run.offset(first)),
                     .state = state,
                     .work = state + state_bytes,
                     .operands = operands_.data(),
                     .lines = lines_.data(),
                     .advances = &input_clock,
                     .report = &report});
  }
  if (report.fault) throw report.fault.at_frame(report.fault_frame).within(graph_.graph()[id].place());
}

void Tape::backward(Gradients& gradients) {
  for (NodeId id = graph_.output(); id >= 0; --id) {
    if (graph_.role(id) != Role::Computed) continue;
    Value& value = values_[id];
    if (value.run.gradient != nullptr && value.range.count() > 0) differentiate(id, gradients);
    for (FrameRun* run : {&value.run, &value.padded}) {
      const Index bytes = run == &value.run ? value.bytes() : value.padded_bytes();
      memory_.give_back(run->values, bytes);
      memory_.give_back(run->gradient, bytes);
    }
  }
}

void Tape::differentiate(NodeId id, Gradients& gradients) {
  Value& value = values_[id];
  if (network_.layer(id).is_plain_sum) {
    hand_on(value, graph_.operands(id)[0], false);
    hand_on(value, graph_.operands(id)[1], true);
    return;
  }
  runs_.clear();
  for (const NodeId operand : graph_.operands(id)) {
    FrameRun& run = values_[operand].run;
    if (graph_.varies(operand) && run.gradient == nullptr) {
      run.gradient = graph_.role(operand) == Role::Constant ? gradients[operand].bytes()
                                                            : take_zeros(values_[operand].bytes());
    }
    runs_.push_back(run);
  }
  const FrameRun first = runs_[0];
  if (value.padded.frame_bytes > 0) {
    if (first.gradient != nullptr) value.padded.gradient = take_zeros(value.padded_bytes());
    runs_[0] = value.padded;
  }
  const NodeId input = graph_.operands(id)[0];
  const Frames input_end = given_->lengths[input];
  network_.layer(id).backward.run(
      {value.range.begin, value.range.count(), input_end, runs_, value.run, scratch_});

  const FrameRange real = value.reads.within({0, input_end});
  if (value.padded.gradient != nullptr && real.count() > 0)
    add_gradient(value.padded, first, real, graph_.graph()[input].type);
}

/// Residual networks are full of sums. A term with no gradient yet takes a copy of the sum's, or the very
/// memory, and so saves a pass to clear and one to add.
void Tape::hand_on(Value& sum, NodeId id, bool is_last) {
  if (!graph_.varies(id)) return;
  Value& term = values_[id];
  if (term.run.gradient != nullptr) {
    add_gradient(sum.run, term.run, sum.range, graph_.graph()[id].type);
  } else if (is_last && term.range == sum.range) {
    term.run.gradient = std::exchange(sum.run.gradient, nullptr);
  } else {
    std::byte* all = term.run.gradient = memory_.take(term.bytes());
    const Index before = term.run.offset(sum.range.begin), after = before + sum.bytes();
    std::memset(all, 0, before);
    std::memcpy(all + before, sum.run.gradient, sum.bytes());
    std::memset(all + after, 0, term.bytes() - after);
  }
}

}  // namespace pl
