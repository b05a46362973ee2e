#include <cmath>

#include "engine/error.h"
#include "ops/spec/frame_op.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

class Atan2 final : public FrameOp<Atan2> {
 public:
  explicit Atan2(Index size) : size_(size) {}

  std::string_view name() const override { return "atan2"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }

  template <class T>
  void apply(const Operands& inputs, T* output, std::byte* /*work*/) const noexcept {
    for (Index i = 0; i < size_; ++i) output[i] = std::atan2(inputs.get<T>(0)[i], inputs.get<T>(1)[i]);
  }

 private:
  Index size_;
};

NodeId build_atan2(NodeRequest& request) {
  std::vector<NodeId> operands = inputs_and_value(request);
  if (operands.size() != 2) throw Error("it needs y and then x", "give two 'inputs', or one and a 'value'");
  broadcast_together(request, operands);
  return request.add(std::make_shared<Atan2>(request.graph[operands[0]].type.size()), operands);
}

}  // namespace

void add_atan2_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "atan2",
       .summary = "Of the inputs y and x: the angle of the point (x, y), in radians from -pi to pi.",
       .time_rule = "framewise",
       .most_inputs = 2,
       .attributes = {{.name = "value",
                       .kind = AttributeKind::Tensor,
                       .doc = "x, in place of a second input. It broadcasts over the frame.",
                       .may_be_live = true}},
       .build = build_atan2});
}

}  // namespace pl
