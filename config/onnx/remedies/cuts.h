#pragma once

#include "config/onnx/model_file.h"

namespace pl::onnx {

/// Tensors through which all that the outputs take from the signals must pass.
struct Cut {
  /// The first node that comes after it.
  std::size_t next_node;
  std::vector<std::string> tensors;
};

/// The cuts between one node and the next that have at most `widest` tensors, from the earliest on.
std::vector<Cut> find_cuts(const GraphData& graph, const std::vector<std::string>& signals,
                           const std::vector<std::string>& outputs, std::size_t widest);

}  // namespace pl::onnx
