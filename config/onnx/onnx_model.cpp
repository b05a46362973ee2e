#include "config/onnx/onnx_model.h"

#include "config/onnx/remedies/remedies.h"

namespace pl {

NodeId add_onnx_model(NodeRequest& request, const LoadOptions& bare) {
  onnx::OnnxFile file(request, bare);
  onnx::Obstacle obstacle;
  try {
    return file.add(obstacle.watcher());
  } catch (const Error& error) {
    obstacle.error = error;
  }
  throw onnx::with_remedies(file, obstacle);
}

}  // namespace pl
