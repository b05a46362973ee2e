#pragma once

#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// Builds a node out of other ops, each of which reads the one before.
class Chain {
 public:
  explicit Chain(const NodeRequest& request) : request_(&request), last_(request.inputs[0]) {}

  NodeId last() const { return last_; }
  Shape shape() const { return request_->graph[last_].type.shape; }

  Chain& then(OpPtr op) { return add(std::move(op), {last_}); }
  Chain& then(Unary function) { return then(make_activation(function)); }
  Chain& then(Binary function, const Chain& other) {
    return add(make_arithmetic(function), {last_, other.last_});
  }
  Chain& then(Binary function, const Tensor& value) {
    return add(make_arithmetic(function), {last_, request_->add_constant(value)});
  }
  Chain& then(Binary function, double value) { return then(function, Tensor::filled({}, value)); }

 private:
  Chain& add(OpPtr op, std::vector<NodeId> inputs) {
    last_ = request_->add(std::move(op), std::move(inputs));
    return *this;
  }

  const NodeRequest* request_;
  NodeId last_;
};

}  // namespace pl
