#include "config/onnx/onnx_file.h"

#include <algorithm>

#include "config/onnx/model_node.h"
#include "engine/limits.h"
#include "pulse/plan/timing.h"

namespace pl::onnx {
namespace {

Graph first_nodes_of(const Graph& graph, NodeId count) {
  Graph copy;
  for (const GraphParameter& parameter : graph.parameters()) copy.add_parameter(parameter);
  for (NodeId id = 0; id < count; ++id) {
    const Node& node = graph[id];
    if (node.op) {
      copy.add(node.name, node.op, node.inputs);
    } else if (node.constant) {
      copy.add_constant(node.name, *node.constant);
    } else {
      copy.add_input(node.name, node.type, graph.inputs()[copy.inputs().size()].rate);
    }
  }
  return copy;
}

}  // namespace

OnnxFile::OnnxFile(NodeRequest& request, const LoadOptions& bare)
    : request_(request),
      bare_(bare),
      nodes_before_(request.graph.size()),
      model_(read_model(request.get<std::string>("file"), request.read_file)),
      weights_(model_.graph, request),
      expected_(model_.graph),
      inner_(model_, weights_, expected_, request.read_file(request.get<std::string>("file"))) {}

NodeId OnnxFile::add(const Watcher& watch) { return build(request_, bare_, watch); }

Variant OnnxFile::as_given() const {
  return {request_.attributes, request_.quantize, request_.wanted_outputs};
}

Graph OnnxFile::try_out(const Variant& variant, const Watcher& watch) {
  if (variant.quantize != Quantize::None && request_.dtype != DType::Float32)
    throw Error("a float64 pipeline cannot be quantized", "make its `dtype` float32");
  Graph graph = first_nodes_of(request_.graph, variant.is_unfed ? 0 : nodes_before_);
  NodeRequest request = request_for(variant, graph);
  build(request, variant.is_unfed ? unfed_ : bare_, watch);
  request.timing();
  for (const GraphOutput& output : request.named_outputs) graph.add_output(output.name, output.node);
  return graph;
}

Ports OnnxFile::ports_of(const Variant& variant) {
  const NodeRequest request = request_for(variant, request_.graph);
  return binder_for(request, variant.is_unfed ? unfed_ : bare_).find_ports();
}

NodeId OnnxFile::build(NodeRequest& request, const LoadOptions& bare, const Watcher& watch) {
  const Binding binding = binder_for(request, bare).bind();
  return add_model_node(request, model_for(request.attributes), weights_, binding, watch);
}

const ModelData& OnnxFile::model_for(const Attributes& attributes) {
  const auto from = attributes.find("from");
  if (from == attributes.end()) return model_;
  const auto& tensors = std::get<std::vector<std::string>>(from->second);
  if (!cut_ || cut_->first != tensors)
    cut_.emplace(tensors, at_place("'from'", [&] { return inner_.begin_at(tensors); }));
  return cut_->second;
}

Binder OnnxFile::binder_for(const NodeRequest& request, const LoadOptions& bare) {
  const auto works_along = [this, &request](const Shape& axes) {
    Variant streamed{request.attributes, request.quantize, request.wanted_outputs, /*is_unfed=*/true};
    for (const char* name : {"window", "hop", "context", "output_axis"}) streamed.attributes.erase(name);
    streamed.attributes["axis"] = axes;
    // Attention over all of the past works along time too.
    streamed.attributes.emplace("max_frames", kTrialWindows[0]);
    try {
      const Graph graph = try_out(streamed);
      return std::any_of(graph.nodes().begin(), graph.nodes().end(), [](const Node& node) {
        return node.op && node.op->name() != "bound" && !streamable(node).time_rule().is_framewise();
      });
    } catch (const Error&) {
      return false;
    }
  };
  return {model_for(request.attributes).graph, request, bare, expected_, works_along};
}

NodeRequest OnnxFile::request_for(const Variant& variant, Graph& graph) const {
  spend_work(static_cast<double>(model_.graph.nodes.size()) * cost::kObject);
  NodeRequest request{.graph = graph,
                      .name = request_.name,
                      .attributes = variant.attributes,
                      .dtype = request_.dtype,
                      .quantize = variant.quantize,
                      .wanted_outputs = variant.wanted_outputs,
                      .read_file = request_.read_file};
  if (variant.is_unfed) return request;
  request.inputs = request_.inputs;
  request.input_names = request_.input_names;
  request.live = request_.live;
  return request;
}

}  // namespace pl::onnx
