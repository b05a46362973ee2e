#pragma once

#include <variant>

#include "ops/kernels/functions.h"
#include "pulse/plan/streamable.h"

namespace pl {

/// Several elementwise functions as one step, which takes a block of elements through all of them while it
/// is in the cache. Each input is a signal with frames of the output's size, or a constant that broadcasts.
///
/// x + sin(a * x), of the inputs x and a, has the terms
///
///     0: Mul(input 1, input 0)    1: Sin(term 0)    2: Add(input 0, term 1)
class FusedElementwise final : public Streamable {
 public:
  struct Operand {
    bool is_term = false;
    /// Of an input, or of an earlier term.
    Index number = 0;
  };
  struct Term {
    std::variant<Unary, Binary> function;
    Operand x;
    /// The same as x for a function of one number.
    Operand y;
  };

  /// The last term is the result. Each of the others is read by just one later term.
  FusedElementwise(std::vector<Term> terms, Shape shape)
      : terms_(std::move(terms)), shape_(std::move(shape)) {}
  const std::vector<Term>& terms() const { return terms_; }

  std::string_view name() const override { return "elementwise"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return {shape_, inputs[0].dtype}; }
  Tensor evaluate(const Clips& clips) const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;

 private:
  std::vector<Term> terms_;
  Shape shape_;
};

/// The last axes of `frame`, after which a constant that is broadcast to it repeats.
Shape repeating_axes(const Shape& constant, const Shape& frame);

/// Its elements over those axes.
Tensor one_period(const Tensor& constant, const Shape& frame);

}  // namespace pl
