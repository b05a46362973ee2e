#pragma once

#include "config/onnx/inputs/expectations.h"
#include "config/onnx/weights.h"

namespace pl::onnx {

/// Makes a model begin at inner tensors, as `from` asks. An input needs a shape, and there are three ways to
/// learn an inner tensor's: the file may state it, its readers may expect one, and the nodes before it can be
/// imported on windows of two lengths, which shows the axis that grows.
class InnerTensors {
 public:
  /// `bytes` are the model's file.
  InnerTensors(const ModelData& model, const Weights& weights, const Expectations& expected,
               std::string_view bytes)
      : model_(model), weights_(weights), expected_(expected), bytes_(bytes) {}

  /// Finds the shapes of several together, which takes no longer than for the last of them.
  void find_shapes(const std::vector<std::string>& tensors);
  /// Whether finding this one's shape would take an import.
  bool needs_measuring(const std::string& tensor);
  /// One of those as an input, or null if its shape could not be found.
  const InputData* as_input(const std::string& tensor) const;

  /// The model with these as its first inputs. Throws if one is no tensor of the model, or has no known
  /// shape.
  ModelData begin_at(const std::vector<std::string>& tensors);

 private:
  /// The file's shape, with what it leaves open filled in by the readers'.
  std::optional<InputData> declared(const std::string& tensor, bool must_be_sure) const;
  void measure(std::vector<std::string> tensors);

  const ModelData& model_;
  const Weights& weights_;
  const Expectations& expected_;
  std::string_view bytes_;
  std::optional<std::map<std::string, InputData>> stated_;
  std::map<std::string, std::optional<InputData>> found_;
};

/// Throws unless one of the graph's nodes makes this tensor, or it is an input. `kind` is what was asked for.
void check_tensor_name(const GraphData& graph, const std::string& name, std::string_view kind);

/// The lengths of window that are tried on a model that does not say which it takes. Powers of two pass
/// through any stack of strides, and the short ones cost little.
constexpr Frames kTrialWindows[] = {64, 256, 1024, 4096, 16384, 65536};

}  // namespace pl::onnx
