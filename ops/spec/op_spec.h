#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/graph.h"
#include "engine/quantize.h"
#include "ops/spec/padding.h"

namespace pl {

class Timing;
struct WeightTrace;

/// What a pipeline file may write for an attribute, and the C++ type that the op then reads.
enum class AttributeKind {
  Boolean,    ///< bool
  Integer,    ///< Index
  Number,     ///< double; also infinity, if `choices` has "inf"
  Text,       ///< std::string; one of `choices`, if there are any
  File,       ///< std::string: a path, already resolved against the pipeline file's folder
  Integers,   ///< Shape: a list, or one number that stands for every axis
  Numbers,    ///< std::vector<double>: a list, or one number
  Axis,       ///< Index, or std::string for one of `choices`
  Padding,    ///< std::vector<Padding>: one for each axis, or one for all
  Tensor,     ///< Tensor; from an audio file, with its rate as the Number "NAME.rate"
  Names,      ///< std::vector<std::string>
  NameMap,    ///< std::map<std::string, std::string>
  TensorMap,  ///< std::map<std::string, Tensor>
  Bands,      ///< std::vector<double>: low, high, low, high...; any names are the Names "NAME.names"
  Arguments   ///< Any JSON by name. The reader keeps it, and the request does not have it
};

using AttributeValue =
    std::variant<bool, Index, double, std::string, Shape, std::vector<double>, std::vector<Padding>, Tensor,
                 std::vector<std::string>, std::map<std::string, std::string>, std::map<std::string, Tensor>>;

/// One attribute of an op. The parser, `pulseline ops` and the JSON Schema all read these.
struct Attribute {
  std::string name;
  AttributeKind kind;
  std::string doc;
  /// The default, as JSON text; empty if there is none.
  std::string fallback;
  bool required = false;
  /// The least value of each number.
  std::optional<double> minimum;
  std::vector<std::string> choices;
  /// Whether "$name", a live parameter, may stand for its numbers.
  bool may_be_live = false;
};

/// A node of a pipeline file, with its attributes checked against its op's, ready to join the graph.
struct NodeRequest {
  Graph& graph;
  std::string name;
  std::vector<NodeId> inputs;
  /// What the file calls each input.
  std::vector<std::string> input_names;
  std::map<std::string, AttributeValue, std::less<>> attributes;
  /// The pipeline's precision.
  DType dtype = DType::Float32;
  /// The pipeline's `quantize`.
  Quantize quantize = Quantize::None;
  /// For an op with named outputs: those that the pipeline reads ("" is the first), or none for all.
  std::vector<std::string> wanted_outputs;
  /// Such an op lists here the ones that it built.
  std::vector<GraphOutput> named_outputs;
  /// The node for each attribute that has a live parameter in it: "NAME", or in a map "NAME.KEY". The
  /// attribute holds its first value.
  std::map<std::string, NodeId, std::less<>> live;
  /// The bytes of a File attribute, or of a file that that one names.
  std::function<std::string_view(const std::string& path)> read_file;
  /// The parts of this node are numbered from here, so that their names do not depend on other nodes.
  NodeId first_part = graph.size();
  /// Null unless the pipeline is being loaded for training.
  WeightTrace* trace = nullptr;
  /// What `timing` has worked out. A loader hands it on from node to node, so that each is timed once.
  mutable std::shared_ptr<Timing> timed;

  bool has(std::string_view attribute) const { return attributes.contains(attribute); }
  /// An attribute that is required, has a default, or is known to be there.
  template <class T>
  const T& get(std::string_view attribute) const {
    return std::get<T>(attributes.find(attribute)->second);
  }
  template <class T>
  T get_or(std::string_view attribute, T fallback) const {
    return has(attribute) ? get<T>(attribute) : std::move(fallback);
  }

  /// Of the graph so far. Throws if that cannot be streamed.
  const Timing& timing() const;
  Shape input_shape(Index input = 0) const { return graph[inputs[input]].type.shape; }
  /// Adds one of the nodes that make up this one. The loader gives the result the request's own name.
  NodeId add(OpPtr op, std::vector<NodeId> operands) const;
  NodeId add_constant(const Tensor& value) const;
};

/// An op as pipeline files know it.
struct OpSpec {
  std::string name;
  std::string summary;
  /// How it streams: "framewise", "window", "expand", "recurrent" or "whole stream".
  std::string time_rule;
  Index least_inputs = 1;
  Index most_inputs = 1;
  std::vector<Attribute> attributes;
  /// Adds the op's nodes to the graph, and returns the result.
  std::function<NodeId(NodeRequest&)> build;
};

constexpr Index kAnyInputs = INT32_MAX;

/// Every op of this folder, by name.
const std::vector<OpSpec>& op_table();

}  // namespace pl
