#pragma once

#include "config/load_options.h"
#include "config/onnx/inputs/roles.h"
#include "ops/spec/op_spec.h"

namespace pl::onnx {

/// What each of a model's inputs is given, and which of its outputs are wanted.
struct Binding {
  struct Signal {
    std::string name;
    Element element;
    Index axis;
    /// With 1 for time and for any other symbolic axis.
    Shape shape;
    /// The length that the model was exported for, if it has one.
    std::optional<Frames> fixed_length;
    NodeId node = -1;
  };
  struct State {
    std::string input;
    std::string output;
    Element element;
    Shape shape;
  };

  std::vector<Signal> signals;
  std::map<std::string, Literal> constants;
  /// For a constant that was given as one number, such as a padding mask of ones: the axes that hold time,
  /// and for each the signal that it is as long as.
  std::map<std::string, std::map<Index, std::size_t>> time_axes;
  /// The inputs that are given the first signal's length. Their numbers here mean nothing.
  std::map<std::string, Literal> lengths;
  std::vector<State> states;
  std::vector<std::string> outputs;
};

/// The inputs that are given no value, with what each seems to be, and the outputs that are wanted.
struct Ports {
  std::vector<InputRole> inputs;
  std::vector<std::string> outputs;
};

/// Matches a `model` node with its model.
struct Binder {
  const GraphData& model;
  const NodeRequest& request;
  const LoadOptions& bare;
  const Expectations& expected;
  /// As in InputEvidence.
  std::function<bool(const Shape& axes)> works_along;

  Ports find_ports() const;
  /// Throws unless each of those inputs is a signal. If the node has no inputs, they are added to the graph,
  /// with the rates in `bare`.
  Binding bind() const;
};

/// Axes of size 1 never matter in a model's frames, so it gives and takes them without.
Shape frame_shape_of(const Shape& shape);

}  // namespace pl::onnx
