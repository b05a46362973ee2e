#pragma once

#include "config/onnx/model_file.h"

// ONNX seldom states the shape of an inner tensor, and never which axis is time. The layers that read a
// tensor tell both. A conv with weights of [64, 80, 3] wants [batch, 80, time], so a Transpose before it
// wants [batch, time, 80]. This needs nothing of the nodes that make the tensor, which may not even be
// supported.

namespace pl::onnx {

struct ExpectedAxis {
  /// A batch has size 1.
  std::optional<Index> size;
  /// Whether a layer slides or steps along it.
  bool slides = false;
};

struct Expectation {
  std::vector<ExpectedAxis> axes;
  Element element = Element::Float;
  /// Not if the tensor might be broadcast on its way to the layer, or if that takes any rank.
  bool is_sure = true;

  /// The axis that slides, if just one does.
  std::optional<Index> time() const;
};

class Expectations {
 public:
  explicit Expectations(const GraphData& graph);

  /// Null if its readers tell nothing.
  const Expectation* of(const std::string& tensor) const;
  /// Whether it is only ever the initial state, or the lengths, of a recurrent layer.
  bool starts_recurrence(const std::string& tensor) const;
  /// A whole number that the model tests it for, as one may test a sample rate.
  std::optional<Index> tested_for(const std::string& tensor) const;

 private:
  void visit(const NodeData& node);
  void note_recurrent_reads(const NodeData& node);
  void note_test(const NodeData& node);
  void expect(const std::string& tensor, Expectation expectation);
  void narrow_masks(const GraphData& graph);

  std::optional<Expectation> of_layer(const NodeData& node, const Expectation* result) const;
  std::optional<Expectation> before_move(const NodeData& node, Expectation result) const;

  /// The shape of the node's input, if that is stored. Otherwise empty.
  Shape stored_shape(const NodeData& node, std::size_t input) const;
  /// A setting that is an attribute in older opsets, and an input in newer ones. Empty if it is not known.
  Shape setting(const NodeData& node, std::string_view attribute, std::size_t input = SIZE_MAX) const;

  std::map<std::string, StoredTensor> stored_;
  std::map<std::string, Expectation> expected_;
  std::map<std::string, bool> starts_recurrence_;
  std::map<std::string, Index> tested_for_;
};

}  // namespace pl::onnx
