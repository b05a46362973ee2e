#pragma once

#include <algorithm>

#include "pulse/plan/streamable.h"

namespace pl {

/// An op that calls a framewise graph of its own, its body. The rewrites reach the body through this
/// interface, and the op's step runs it as a SubPlan.
class Enclosing : public Streamable {
 public:
  explicit Enclosing(Graph body) : body_(std::move(body)) {}

  const Graph& body() const { return body_; }
  /// The same op, around a graph that computes the same.
  virtual OpPtr with_body(Graph body) const = 0;

 protected:
  /// The multiply-adds of one call.
  double body_macs() const {
    double total = 0;
    for (const Node& node : body_.nodes())
      total += node.op ? node.op->macs(body_.types_of(node.inputs), node.type) : 0;
    return total;
  }

  /// For whole clips: a frame of zeros for each of the body's inputs, and a way to fill one from the op's.
  std::vector<Tensor> blank_inputs() const {
    std::vector<Tensor> frames;
    for (const GraphInput& input : body_.inputs())
      frames.emplace_back(concatenated({1, 1}, body_[input.node].type.shape), body_[input.node].type.dtype);
    return frames;
  }
  static void copy_frame(const Clips& clips, Index input, Index clip, Frames t, Tensor& frame) {
    with_type(frame.dtype(), [&]<class T>(T) {
      std::copy_n(clips.frame<T>(input, clip, t), frame.size(), frame.data<T>());
    });
  }

 private:
  Graph body_;
};

}  // namespace pl
