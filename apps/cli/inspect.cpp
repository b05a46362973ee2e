#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "apps/cli/text_table.h"
#include "apps/io/survey_json.h"
#include "apps/io/text.h"
#include "apps/offline/inputs.h"

namespace pl {
namespace {

/// A node's or a port's rate, or failing that its ratio to the first input's.
template <class Value>
std::string describe_rate(const Value& value) {
  if (value.ratio.up == 0) return "once";
  return value.rate ? format_rate(*value.rate) : "x" + to_string(value.ratio);
}

/// Where an obstacle kept the timing from being worked out, a node has only its defaults.
std::string describe_rate(const NodeSurvey& node, const Survey& survey) {
  return survey.plan || node.lookahead || node.rate || node.ratio != Ratio{} ? describe_rate(node) : "?";
}

std::string describe_span(std::optional<Frames> frames, std::optional<double> rate) {
  if (!frames) return "to the end";
  const std::string count = count_of(*frames, "frame");
  if (!rate || *frames == 0) return count;
  return fmt::format("{} ({:.4g} ms)", count, 1000 * static_cast<double>(*frames) / *rate);
}

void print_nodes(const Survey& survey) {
  TextTable table("<<<>>>>");
  table.add({"node", "op", "frame", "rate", "lookahead", "memory", "MACs/frame"});
  for (const NodeSurvey& node : survey.nodes) {
    table.add({node.name, node.op, to_string(node.shape), describe_rate(node, survey),
               node.lookahead ? fmt::to_string(*node.lookahead) : "-",
               node.stream_bytes > 0 ? format_bytes(node.stream_bytes) : "",
               node.macs_per_frame > 0 ? format_count(node.macs_per_frame) : ""});
  }
  table.print();
}

std::string describe_band(const Band& band) {
  const std::string sides = fmt::format("{} before, {} after", band.before, band.after);
  return band.chunk == 1 ? sides : fmt::format("chunks of {}, {}", band.chunk, sides);
}

void print_attention(const Survey& survey) {
  TextTable table("<<<>>");
  table.add({"attention", "heads", "band", "lookahead", "cache"});
  bool has_any = false;
  for (const NodeSurvey& node : survey.nodes) {
    if (!node.attention) continue;
    has_any = true;
    const AttentionSurvey& layer = *node.attention;
    table.add({node.name,
               layer.key_heads == layer.heads ? fmt::to_string(layer.heads)
                                              : fmt::format("{} on {}", layer.heads, layer.key_heads),
               describe_band(layer.band), describe_span(layer.lookahead(), node.rate),
               fmt::format("{}, {}", count_of(layer.band.keys(), "frame"),
                           format_bytes(survey.nodes[layer.cache].stream_bytes))});
  }
  if (!has_any) return;
  fmt::print("\n");
  table.print();
}

std::string describe_lookahead(const Port& port, std::optional<double> rate) {
  const std::string span = describe_span(port.lookahead, rate);
  if (port.steady_lookahead == port.lookahead) return span;
  return fmt::format("{}, then {}", span, describe_span(port.steady_lookahead, rate));
}

void print_plan(const Plan& plan) {
  const Port& first = plan.inputs.front();
  TextTable outputs("<<>>>");
  outputs.add({"output", "frame", "rate", "lookahead", "delay"});
  for (const Port& port : plan.outputs) {
    outputs.add({port.name, to_string(port.type.shape), describe_rate(port),
                 describe_lookahead(port, first.rate), describe_span(port.delay, port.rate)});
  }
  TextTable totals("<<");
  totals.add({"pulse", describe_span(plan.pulse, first.rate)});
  totals.add({"plan", fmt::format("{} in {}", count_of(std::ssize(plan.stages), "step"),
                                  to_string(first.type.dtype))});
  totals.add({"cost", format_count(plan.macs_per_pulse() / static_cast<double>(plan.pulse)) +
                          " MACs an input frame"});
  if (plan.weight_bytes() > 0) {
    const std::string narrowed = fmt::format(", quantized to {}", to_string(plan.quantize));
    totals.add(
        {"weights", format_bytes(plan.weight_bytes()) + (plan.quantize == Quantize::None ? "" : narrowed)});
  }
  totals.add({"memory", fmt::format("{} a stream, and {} of scratch", format_bytes(plan.stream_bytes),
                                    format_bytes(plan.scratch_bytes))});
  fmt::print("\n");
  outputs.print();
  fmt::print("\n");
  totals.print();
}

/// Text for a quoted label, in which Graphviz expands both backslashes and entities.
std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
    if (letter == '&') escaped += "amp;";
  }
  return escaped;
}

void print_dot(const Survey& survey) {
  fmt::print("digraph pipeline {{\n  node [shape=box, style=rounded, fontname=Helvetica];\n");
  for (std::size_t id = 0; id < survey.nodes.size(); ++id) {
    const NodeSurvey& node = survey.nodes[id];
    const std::string lookahead =
        node.lookahead > 0 ? fmt::format("\\nlookahead {}", node.lookahead.value_or(0)) : "";
    fmt::print("  n{} [label=\"{}\\n{} {}, {}{}\"{}];\n", id, dot_text(node.name), dot_text(node.op),
               to_string(node.shape), describe_rate(node, survey), lookahead,
               node.op == "input" ? ", shape=ellipse" : "");
    for (const Index input : node.inputs) fmt::print("  n{} -> n{};\n", input, id);
  }
  for (std::size_t id = 0; id < survey.outputs.size(); ++id) {
    const auto& [name, node] = survey.outputs[id];
    fmt::print("  out{0} [label=\"{1}\", shape=ellipse];\n  n{2} -> out{0};\n", id, dot_text(name), node);
  }
  if (!survey.obstacle.empty()) {
    fmt::print("  obstacle [label=\"{}\", shape=note, style=solid, color=red];\n", dot_text(survey.obstacle));
  }
  fmt::print("}}\n");
}

}  // namespace

ExitStatus execute(const InspectCommand& command) {
  const Survey survey = survey_pipeline(command.pipeline.path, command.pipeline.options);
  if (survey.plan) check_given_rates(*survey.plan, command.pipeline.options, report_warning);
  if (command.json) {
    print_json(to_json(survey));
  } else if (command.dot) {
    print_dot(survey);
  } else {
    if (!survey.nodes.empty()) print_nodes(survey);
    if (survey.plan) print_attention(survey);
    if (survey.plan) print_plan(*survey.plan);
  }
  if (survey.obstacle.empty()) return ExitStatus::Success;
  std::fflush(stdout);
  report("error: " + survey.obstacle);
  return ExitStatus::BadInput;
}

}  // namespace pl
