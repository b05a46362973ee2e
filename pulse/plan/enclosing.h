#pragma once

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

 private:
  Graph body_;
};

}  // namespace pl
