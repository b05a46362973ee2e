#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "config/onnx/tensor_reader.h"

// An ONNX file as plain data. Its tensors are still the file's own bytes.

namespace pl::onnx {

struct GraphData;

/// Integers are held as Shape and floats as vector<double>, single ones too.
using AttributeData = std::variant<Shape, std::vector<double>, std::vector<std::string>, StoredTensor,
                                   std::shared_ptr<GraphData>>;

struct NodeData {
  /// Never empty.
  std::string name;
  /// With its domain first, if it is not a standard op.
  std::string type;
  /// An empty name is an optional input or output that was left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, AttributeData, std::less<>> attributes;
};

struct Dimension {
  /// Absent if the size is symbolic.
  std::optional<Index> size;
  std::string name;
};

struct InputData {
  std::string name;
  Element element;
  /// Absent if even the rank is unknown.
  std::optional<std::vector<Dimension>> shape;
};

struct GraphData {
  /// Those that have no initialiser.
  std::vector<InputData> inputs;
  std::map<std::string, StoredTensor> initialisers;
  /// In an order of evaluation, with the model's own functions written out in place.
  std::vector<NodeData> nodes;
  std::vector<std::string> outputs;
  /// The values that it, or a graph within it, reads from the graphs around it.
  std::set<std::string> captures;
};

struct ModelData {
  GraphData graph;
  /// Of the standard ops.
  Index opset;
};

/// External weights are read too, but only from the model's own folder.
ModelData read_model(const std::filesystem::path& path, const ReadFile& read_file);

/// The inner tensors and outputs whose shapes a model's file states, by name.
std::map<std::string, InputData> read_stated_tensors(std::string_view bytes);

}  // namespace pl::onnx
