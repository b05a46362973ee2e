// The part of loop.h that writes a loop out.

#include "config/lowering/elementwise.h"
#include "config/lowering/loops/sequence.h"
#include "config/lowering/loops/step_values.h"
#include "config/lowering/movement.h"
#include "config/onnx/loops/loop.h"
#include "engine/error.h"

namespace pl::onnx {
namespace {

class Unroller {
 public:
  explicit Unroller(const LoopNode& loop)
      : loop_(loop), builder_(loop.in.builder), gathered_(loop.gathered.size()) {
    for (const LoopNode::Carried& carried : loop.carried) {
      results_.push_back(carried.initial);
      outputs_.push_back(carried.output);
    }
    for (std::size_t i = 0; i < loop.gathered.size(); ++i) {
      if (loop.wants(results_.size() + i)) outputs_.push_back(loop.gathered[i]);
    }
    gathers_ = outputs_.size() > results_.size();
    if (!loop.condition_output.empty()) outputs_.push_back(loop.condition_output);
  }

  Results run() && {
    const double most = *loop_.most_steps.constant();
    if (loop_.first_condition) goes_on(*loop_.first_condition);
    for (Index step = 0; static_cast<double>(step) < most; ++step) {
      check_limit(Limit::Nodes, static_cast<double>(step + 1), "the loop, with its steps written out,");
      if (!take_step(step)) break;
    }
    for (const Sequence& items : gathered_)
      results_.push_back(items.pieces.empty() ? builder_.constant(Tensor(), Element::Float)
                                              : items.stacked(0));
    return std::move(results_);
  }

 private:
  /// Returns whether there may be another.
  bool take_step(Index step) {
    NamedValues inputs;
    inputs[loop_.number] = builder_.scalar(static_cast<double>(step), Element::Integer);
    inputs[loop_.condition_input] = builder_.scalar(1, Element::Bool);
    for (const auto& [name, x] : loop_.scanned) inputs[name] = squeeze(part(x, 0, step, step + 1), {0});
    for (std::size_t i = 0; i < results_.size(); ++i) inputs[loop_.carried[i].input] = results_[i];

    const std::optional<Value> outer = builder_.condition;
    if (running_) builder_.condition = outer ? *running_ * *outer : *running_;
    const std::vector<Value> outputs = loop_.body.import(std::move(inputs), outputs_);
    builder_.condition = outer;
    builder_.begin(loop_.in.node.name, loop_.in.node.type);
    auto output = outputs.begin();
    for (Value& carried : results_) carried = running_ ? chosen(*output++, carried) : *output++;
    for (std::size_t i = 0; i < gathered_.size(); ++i) {
      if (!loop_.wants(results_.size() + i)) continue;
      require(!output->sequence, "it stacks sequences");
      gathered_[i].pieces.push_back({*output++});
    }
    return output == outputs.end() || goes_on(*output);
  }

  /// If the signal decides when the loop ends, all of its steps run, and those after the end change nothing.
  bool goes_on(const Value& condition) {
    require(condition.size() == 1 && !condition.time && !condition.sequence,
            "its condition is not one number");
    if (condition.is_constant()) return condition.number() != 0;
    if (gathers_ || is_endless(loop_.most_steps)) refuse_open_end();
    const Value holds = reshape_frames(condition, {}, {});
    running_ = running_ ? *running_ * holds : holds;
    return true;
  }

  Value chosen(const Value& next, const Value& last) const {
    if (next.sequence || last.sequence || next.dimensions() != last.dimensions()) refuse_open_end();
    return loop_.body.select(*running_, next, last);
  }

  [[noreturn]] static void refuse_open_end() {
    throw Error("the signal decides when it ends, and so how long it runs or how large its results are",
                "export the model with a fixed number of steps");
  }

  const LoopNode& loop_;
  Builder& builder_;
  /// The body's outputs that are needed: the carried values, the gathered ones, and the condition.
  std::vector<std::string> outputs_;
  bool gathers_;
  Results results_;
  std::vector<Sequence> gathered_;
  /// Whether the loop still runs, once that depends on the signal.
  std::optional<Value> running_;
};

}  // namespace

Results unroll(const LoopNode& loop) { return Unroller(loop).run(); }

}  // namespace pl::onnx
