#include "api/survey.h"

#include <map>

#include "pulse/plan/timing.h"
#include "pulse/time/rehearsal.h"

namespace pl {
namespace {

/// Fills in rates and lookaheads, unless the obstacle is that they do not exist.
void add_timing(const Graph& graph, const std::vector<Index>& positions, Survey& survey) try {
  const Timing timing(graph);
  const std::vector<ClockFigures> figures = rehearse(timing.clocks(), 1).clocks;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (timing.clock_of(id) == kNoClock) continue;
    NodeSurvey& node = survey.nodes[positions[id]];
    node.ratio = timing.ratio(id);
    node.rate = timing.rate(id);
    node.lookahead = figures[timing.clock_of(id)].lookahead;
  }
} catch (const Error&) {
  if (survey.obstacle.empty()) throw;
}

/// A step that a rewrite split off, `name/part`, counts towards the node that it came from.
void add_memory(const Plan& plan, Survey& survey) {
  std::map<std::string_view, NodeSurvey*> by_name;
  for (NodeSurvey& node : survey.nodes) by_name[node.name] = &node;
  for (const Port& input : plan.inputs) by_name[input.name]->stream_bytes += input.stream_bytes;
  for (const StageSummary& stage : plan.stages) {
    const std::string_view name = stage.name;
    const auto found = by_name.find(by_name.contains(name) ? name : name.substr(0, name.rfind('/')));
    if (found != by_name.end()) found->second->stream_bytes += stage.stream_bytes;
  }
}

/// Adds the nodes to a survey that has its plan or its obstacle.
Survey with_nodes(const Graph& graph, Survey survey) {
  std::vector<Index> positions(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.constant) continue;
    positions[id] = std::ssize(survey.nodes);
    NodeSurvey& entry = survey.nodes.emplace_back();
    entry = {
        .name = node.name, .op = node.op ? std::string(node.op->name()) : "input", .shape = node.type.shape};
    for (const NodeId input : node.inputs) {
      if (!graph[input].constant) entry.inputs.push_back(positions[input]);
    }
    if (node.op) entry.macs_per_frame = node.op->macs(graph.types_of(node.inputs), node.type);
    if (const auto* attention = node.as<Attention>()) {
      const AttentionParams& params = attention->params();
      entry.attention = {params.heads, params.key_heads, params.band, positions[node.inputs.front()]};
    }
  }
  for (const GraphOutput& output : graph.outputs())
    survey.outputs.emplace_back(output.name, positions[output.node]);
  add_timing(graph, positions, survey);
  if (survey.plan) add_memory(*survey.plan, survey);
  return survey;
}

}  // namespace

Survey survey_pipeline(const Pipeline& pipeline) {
  Survey survey = with_nodes(pipeline.source, {.plan = pipeline.plan});
  for (NodeSurvey& node : survey.nodes) {
    const auto written = pipeline.written_ops.find(node.name);
    if (written != pipeline.written_ops.end()) node.written_op = written->second;
  }
  return survey;
}

Survey survey_pipeline(const std::filesystem::path& path, const LoadOptions& options) {
  Graph as_read;
  Pipeline pipeline;
  try {
    pipeline = load_pipeline(path, options, as_read);
  } catch (const Error& error) {
    // The load may have used all its work. The refusal should not wait as long again for the table's figures.
    Limits brief = options.limits;
    brief.set("load_work=32M");
    const LimitScope limits(brief);
    return with_nodes(as_read, {.obstacle = error.within(path.string()).what()});
  }
  return survey_pipeline(pipeline);
}

}  // namespace pl
