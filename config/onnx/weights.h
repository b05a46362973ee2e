#pragma once

#include "config/lowering/builder.h"
#include "config/model_weights.h"
#include "config/onnx/model_file.h"

namespace pl::onnx {

/// ONNX does not say which of a model's constants were learnt. These are taken to be: the floats that reach a
/// layer's inputs for weights and bias, perhaps by way of other constants, and the initialisers of more than
/// one number that a signal is added to or multiplied by.
class Weights {
 public:
  struct Found {
    Literal literal;
    /// The nodes that use it so.
    std::vector<std::string> readers;
  };

  /// Puts the tensors that the model's node gives in place of the model's own.
  Weights(GraphData& graph, const NodeRequest& request);

  /// By the name of the initialiser, or of the Constant's output.
  const std::map<std::string, Found>& found() const { return found_; }

  /// Traces a constant as the value `name`, if that is one of them and its builder is tracing.
  void note(const std::string& name, const Value& constant) const;

 private:
  ModelWeights named_;
  std::map<std::string, Found> found_;
};

}  // namespace pl::onnx
