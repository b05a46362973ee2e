#include "pulse/plan/pulsify.h"

#include <fmt/format.h>

#include <cstring>
#include <map>

#include "engine/limits.h"
#include "pulse/plan/copy_step.h"
#include "pulse/plan/layout.h"
#include "pulse/plan/timing.h"
#include "pulse/run/runner.h"
#include "pulse/time/rehearsal.h"

namespace pl {
namespace {

bool same_bits(const Tensor& a, const Tensor& b) {
  return std::memcmp(a.bytes(), b.bytes(), a.size() * size_of(a.dtype())) == 0;
}

void check_memory(std::string_view what, Index count, Index bytes_each = 1) {
  check_limit(Limit::StreamMemory, static_cast<double>(count) * static_cast<double>(bytes_each), what);
}

class Pulsifier {
 public:
  Pulsifier(const Graph& graph, Frames pulse) : graph_(graph), timing_(graph), values_(graph.size()) {
    const Ratio first_input = timing_.clocks().front().rate;
    check_limit(Limit::PulseFrames, static_cast<double>(pulse), "the pulse");
    plan_.pulse = pulse;
    program_.pulse = ceil_div(checked_product(pulse, first_input.down), first_input.up);
    program_.inputs = static_cast<int>(graph.inputs().size());
    program_.fastest_input = timing_.fastest_input();
    program_.parameters = static_cast<int>(graph.parameters().size());
    plan_.parameters = graph.parameters();
    program_.clocks = timing_.clocks();
    check_frames("one pulse", [&](int clock) {
      return static_cast<double>(program_.pulse) * program_.clocks[clock].rate.value();
    });
    const Rehearsal rehearsal = rehearse(program_.clocks, program_.pulse);
    figures_ = rehearsal.clocks;
    plan_.period = first_input.ceil_of(rehearsal.period);
    check_frames("one pulse", [&](int clock) { return static_cast<double>(figures_[clock].burst); });
    std::vector<Count> counts(program_.clocks.size());
    read_clocks(program_.clocks, rehearsal.steady_from, counts.data());
    check_frames("its flush", [&](int clock) {
      // A slow value's tail takes as many ticks as would have given its frames.
      const double rate = program_.clocks[clock].rate.value();
      const auto tail = static_cast<double>(counts[clock].length - counts[clock].due - 1);
      return rate == 0 ? 0 : tail / std::min(rate, 1.0);
    });
  }

  Plan run(NonFinite non_finite) && {
    for (const GraphInput& input : graph_.inputs()) {
      values_[input.node] = add_line(graph_[input.node].type, timing_.clock_of(input.node));
      plan_.inputs.push_back(port(input.name, input.node));
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].constant) add_constant(id);
      if (graph_[id].op) at_place(graph_[id].place(), [&] { add_op(id); });
    }
    for (const GraphOutput& output : graph_.outputs()) add_output(output);
    program_.cleans_inputs = non_finite == NonFinite::IsReplaced;
    size_lines();
    check_lines();
    lay_out(program_);

    for (std::size_t i = 0; i < program_.stages.size(); ++i) {
      const Stage& stage = program_.stages[i];
      const Line& line = program_.lines[stage.line];
      plan_.stages[i].stream_bytes =
          stage.step->state_bytes() + (line.kind == Line::Kind::Scratch ? 0 : line.bytes());
      plan_.stages[i].weight_bytes = stage.step->weight_bytes();
    }
    for (int i = 0; i < program_.inputs; ++i) {
      if (program_.lines[i].kind != Line::Kind::Scratch)
        plan_.inputs[i].stream_bytes = program_.lines[i].bytes();
    }
    plan_.stream_bytes = program_.state_bytes;
    plan_.scratch_bytes = workspace_bytes(program_, 1);
    check_memory("a stream", plan_.stream_bytes + plan_.scratch_bytes);
    plan_.program = std::make_shared<const Program>(std::move(program_));
    return std::move(plan_);
  }

 private:
  /// The two ends of a LineRead.
  struct Reader {
    int line;
    /// A stage's number, or kOutput.
    Index stage;
  };
  static constexpr Index kOutput = -1;

  /// Holds what `frames(clock)` gives for each node to the limit.
  template <class FramesOf>
  void check_frames(std::string_view what, const FramesOf& frames) const {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const int clock = timing_.clock_of(id);
      if (clock != kNoClock)
        at_place(graph_[id].place(), [&] { check_limit(Limit::PulseFrames, frames(clock), what); });
    }
  }

  Port port(const std::string& name, NodeId id) const {
    const ClockFigures& figures = figures_[timing_.clock_of(id)];
    Port result{name,          graph_[id].type,   timing_.ratio(id), timing_.rate(id),
                figures.burst, figures.lookahead, figures.delay};
    result.steady_lookahead = figures.steady_lookahead;
    return result;
  }

  Operand add_line(const FrameType& type, int clock) {
    program_.lines.push_back({.clock = clock, .frame_bytes = type.bytes(), .type = type});
    return {static_cast<int>(program_.lines.size()) - 1, clock, 0};
  }

  void add_constant(NodeId id) {
    values_[id] = add_line(graph_[id].type, 0);
    program_.lines.back().kind = Line::Kind::Constant;
    program_.lines.back().fill = graph_[id].constant->cast(graph_[id].type.dtype);
  }

  void add_op(NodeId id) {
    const Node& node = graph_[id];
    if (timing_.clock_of(id) == kNoClock)
      throw Error("all its inputs are constants", "fold constants before planning");
    const Streamable& op = streamable(node);
    const TimeRule rule = op.time_rule();
    // A whole-stream step is called for the frames of its input, since its own one frame comes only at flush.
    const int call_clock = timing_.clock_of(rule.whole_stream ? node.inputs.front() : id);
    const StepContext context = step_context(node, call_clock);
    check_memory("one pulse of its frames", context.most_frames, node.type.bytes());

    // Frames with no elements still have to be counted, but no step need allow for them.
    std::unique_ptr<Step> step =
        node.type.size() == 0 ? std::make_unique<CopyStep>(0) : op.make_step(context);
    if (!step) return add_view(id, rule);
    check_memory("its state", step->state_bytes());
    add_stage(id, rule, {.step = std::move(step), .operands = operands_of(node, rule), .clock = call_clock});

    const double frames = static_cast<double>(program_.pulse) * program_.clocks[call_clock].rate.value();
    plan_.stages.push_back({node.name, std::string(op.name()), op.macs(context.inputs, node.type) * frames});
  }

  StepContext step_context(const Node& node, int call_clock) const {
    StepContext context{
        .inputs = graph_.types_of(node.inputs),
        .output = node.type,
        .usual_frames = std::max<Frames>(1, program_.clocks[call_clock].rate.ceil_of(program_.pulse)),
        .most_frames = figures_[call_clock].burst};
    for (const NodeId input : node.inputs) context.constants.push_back(graph_[input].constant);
    return context;
  }

  /// A crop or a reshape has no step. Its readers read its input's line, at an offset.
  void add_view(NodeId id, const TimeRule& rule) {
    const Operand source = values_[graph_[id].inputs.front()];
    values_[id] = {source.line, timing_.clock_of(id), source.offset - rule.window.pad_before};
  }

  /// Where a step finds its inputs. The padding that its window wants stands in the line of the first.
  std::vector<Operand> operands_of(const Node& node, const TimeRule& rule) {
    std::vector<Operand> operands;
    for (const NodeId input : node.inputs) operands.push_back(values_[input]);
    const bool makes_own_padding = rule.reach_back > 0;
    if (rule.window.reads_padding() && !makes_own_padding) {
      const FrameType& type = graph_[node.inputs.front()].type;
      const Tensor fill = rule.fill.value_or(Tensor::filled({}, 0)).cast(type.dtype);
      operands[0] = padded(operands[0], fill.broadcast_to(type.shape), node.name);
    }
    return operands;
  }

  /// Gives a stage a line to write, and notes what it reads.
  void add_stage(NodeId id, const TimeRule& rule, Stage stage) {
    const Node& node = graph_[id];
    values_[id] = add_line(node.type, timing_.clock_of(id));
    stage.line = values_[id].line;
    stage.node = node.name;
    if (rule.whole_stream) program_.lines[stage.line].kind = Line::Kind::Held;
    if (rule.recurrent || rule.whole_stream || rule.saves_frames) stage.record = record_name(node);
    // Replay stops at saved frames, so the receptive field does not count what lies before them.
    if (rule.counts_frames || rule.saves_frames || (!stage.record.empty() && stage.step->saved_bytes() > 0))
      plan_.forgets = false;

    const Index number = std::ssize(program_.stages);
    Window window = rule.window;
    window.pad_before += rule.reach_back;
    const Frames run = stage.step->reads_whole_windows() ? window.extent() : 1;
    note_read(stage.operands[0], stage.clock, number, window, run);
    for (const Operand& operand : std::span(stage.operands).subspan(1))
      note_read(operand, stage.clock, number);
    program_.stages.push_back(std::move(stage));
  }

  /// A part, "OWNER/OP.N", is saved under its owner's name, since another importer may number it otherwise.
  std::string record_name(const Node& node) {
    const std::string owner = node.name.substr(0, node.name.rfind(fmt::format("/{}.", node.op->name())));
    const int twins = recorded_[owner]++;
    return twins == 0 ? "node/" + owner : fmt::format("node/{}#{}", owner, twins + 1);
  }

  /// `operand`, in a line that holds `fill` before and after its frames. If its own line cannot, it is
  /// copied to a new one.
  Operand padded(Operand operand, const Tensor& fill, const std::string& reader) {
    const Line& line = program_.lines[operand.line];
    const bool whole_line = operand.offset == 0 && operand.clock == line.clock;
    if (!whole_line || (line.fill && !same_bits(*line.fill, fill))) {
      note_read(operand, operand.clock, std::ssize(program_.stages));
      Stage copy{std::make_unique<CopyStep>(line.frame_bytes), {operand}, 0, operand.clock};
      operand = add_line(FrameType(line.type), operand.clock);
      copy.line = operand.line;
      program_.stages.push_back(std::move(copy));
      plan_.stages.push_back({reader, "copy"});
    }
    program_.lines[operand.line].fill = fill;
    return operand;
  }

  /// Notes that a stage on `clock` reads `operand` through `window`, `run` frames in one piece from each tap.
  void note_read(const Operand& operand, int clock, Index stage, Window window = {}, Frames run = 1) {
    Line& line = program_.lines[operand.line];
    if (line.kind == Line::Kind::Constant || line.kind == Line::Kind::Held) return;
    window.pad_before -= operand.offset;
    reads_.push_back({line.clock, clock, window});
    readers_.push_back({operand.line, stage});
    const Frames travel =
        ceil_div(checked_product(figures_[clock].burst - 1, window.stride), window.upsample);
    line.mirror = std::max(line.mirror, travel + run - 1);
  }

  void add_output(const GraphOutput& output) {
    if (timing_.clock_of(output.node) == kNoClock) {
      throw Error(fmt::format("output '{}'", output.name), "it does not depend on any input",
                  "choose another output");
    }
    const Operand& operand = values_[output.node];
    note_read(operand, operand.clock, kOutput);
    program_.outputs.push_back({operand, figures_[operand.clock].burst});
    plan_.outputs.push_back(port(output.name, output.node));
    if (const auto* op = graph_[output.node].as<Streamable>()) plan_.outputs.back().events = op->events();
  }

  /// How much further back than in a live stream a stage reads when it is replayed.
  Frames reach_of_replay(const Reader& reader, const Window& window) const {
    if (reader.stage == kOutput) return 0;
    const Stage& stage = program_.stages[reader.stage];
    if (!stage.record.empty()) return 0;
    return ceil_div(checked_product(program_.lines[stage.line].replayed, window.stride), window.upsample) +
           stage.step->replay_margin();
  }

  /// For a line that replay cannot compute, and so finds in the saved state.
  void keep_for_replay(Line& line) {
    if (line.replayed == 0) return;
    line.history = line.replayed;
    const Ratio to_first_input = program_.clocks.front().rate * program_.clocks[line.clock].rate.inverse();
    plan_.receptive_field = std::max(plan_.receptive_field, to_first_input.ceil_of(line.replayed));
  }

  void size_lines() {
    const std::vector<Frames> history = rehearse(program_.clocks, program_.pulse, reads_).history;
    // Last to first, since what a stage reads in a replay depends on how much of its own line is replayed.
    for (Index i = std::ssize(history) - 1; i >= 0; --i) {
      Line& line = program_.lines[readers_[i].line];
      line.history = std::max(line.history, history[i]);
      line.replayed = std::max(line.replayed, history[i] + reach_of_replay(readers_[i], reads_[i].window));
    }
    for (int i = 0; i < program_.inputs; ++i) {
      Line& line = program_.lines[i];
      keep_for_replay(line);
      line.holds_last_finite = program_.cleans_inputs && plan_.inputs[i].holds_last_finite();
      if (line.holds_last_finite && line.replayed == 0) line.history = line.replayed = 1;
    }
    for (const Stage& stage : program_.stages) {
      if (!stage.record.empty()) keep_for_replay(program_.lines[stage.line]);
    }
    for (Line& line : program_.lines) {
      const Frames burst = figures_[line.clock].burst;
      line.capacity = line.history + burst;
      if (line.history > burst) {
        line.kind = Line::Kind::Ring;
        line.mirror = std::min(std::max(line.mirror, burst - 1), line.capacity);
        continue;
      }
      if (line.history > 0) line.kind = Line::Kind::Sliding;
      line.mirror = 0;
    }
  }

  void check_lines() const {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Line& line = program_.lines[values_[id].line];
      if (line.kind == Line::Kind::Constant) continue;
      at_place(graph_[id].place(), [&] {
        check_memory("the history that its readers look back on", line.capacity + line.mirror,
                     std::max<Index>(line.frame_bytes, 1));
      });
    }
  }

  const Graph& graph_;
  const Timing timing_;
  std::vector<ClockFigures> figures_;
  /// Where each node's frames are read.
  std::vector<Operand> values_;
  std::vector<LineRead> reads_;
  std::vector<Reader> readers_;
  std::map<std::string, int> recorded_;
  Program program_;
  Plan plan_;
};

}  // namespace

std::shared_ptr<Plan> pulsify(const Graph& graph, Frames pulse, NonFinite non_finite) {
  if (pulse < 1) throw Error(fmt::format("the pulse is {}", pulse), "use a pulse of 1 frame or more");
  return std::make_shared<Plan>(Pulsifier(graph, pulse).run(non_finite));
}

}  // namespace pl
