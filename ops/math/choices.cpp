// Ops that choose: between two signals, or among the channels of a frame, which are its last axis.

#include <fmt/format.h>

#include "engine/error.h"
#include "ops/math/cast.h"
#include "ops/math/reduce.h"
#include "ops/shape/indexing.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/chain.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

NodeId build_where(NodeRequest& request) {
  std::vector<NodeId> operands = inputs_and_value(request);
  if (operands.size() != 3) {
    throw Error(fmt::format("it has {} inputs and {} 'value'", request.inputs.size(),
                            request.has("value") ? "a" : "no"),
                "give three 'inputs' (the condition, x and y), or two and a 'value'");
  }
  broadcast_together(request, operands);
  return request.add(make_where(request.graph[operands[0]].type.size()), operands);
}

/// A lone number is one channel.
Chain with_channel_axis(const NodeRequest& request) {
  Chain chain(request);
  return chain.shape().empty() ? chain.then(make_reshape({1})) : chain;
}

NodeId build_softmax(NodeRequest& request) {
  Chain chain = with_channel_axis(request);
  const Index rank = std::ssize(chain.shape());
  chain.then(Binary::Sub, Chain(chain).then(make_reduce(Reduction::Max, rank - 1, rank)))
      .then({Unary::Kind::Exp});
  return chain.then(Binary::Div, Chain(chain).then(make_reduce(Reduction::Sum, rank - 1, rank))).last();
}

NodeId build_argmax(NodeRequest& request) {
  Chain chain = with_channel_axis(request);
  chain.then(make_ranking({chain.shape(), request.dtype}, 1, /*largest=*/true, /*prefer_last=*/false));
  if (request.dtype != DType::Float64) chain.then(make_cast({chain.shape(), DType::Float64}));
  return chain.last();
}

}  // namespace

void add_choices_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "where",
       .summary = "Of the inputs condition, x and y: x where the condition is not 0, and otherwise y.",
       .time_rule = "framewise",
       .least_inputs = 2,
       .most_inputs = 3,
       .attributes = {{.name = "value",
                       .kind = AttributeKind::Tensor,
                       .doc = "y, in place of a third input. It broadcasts over the frame.",
                       .may_be_live = true}},
       .build = build_where});
  table.push_back({.name = "softmax",
                   .summary = "exp(x) over its sum across the channels.",
                   .time_rule = "framewise",
                   .build = build_softmax});
  table.push_back(
      {.name = "argmax",
       .summary = "The number, from 0, of the first channel with the greatest value, as one channel.",
       .time_rule = "framewise",
       .build = build_argmax});
}

}  // namespace pl
