#pragma once

#include "config/onnx/model_file.h"

namespace pl::onnx {

/// Puts each node after those whose results it reads, and fills in the graph's `captures`. ONNX asks for that
/// order, but tools that edit models often append their nodes. A graph that is in order stays as it is.
/// Throws if there is a cycle, or if two nodes make one value.
void sort_nodes(GraphData& graph);

}  // namespace pl::onnx
