#include "ops/math/activation.h"

#include <algorithm>
#include <limits>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/slopes.h"
#include "ops/spec/backward.h"
#include "ops/spec/op_spec.h"

namespace pl {
namespace {

using Kind = Unary::Kind;

struct Named {
  Unary function;
  std::string_view name;
  std::string_view summary;
  /// The attributes that set the function's `a` and `b`.
  std::vector<Attribute> attributes;
};

const std::vector<Named>& named_functions() {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static const std::vector<Named> functions{
      {{Kind::Abs}, "abs", "|x|."},
      {{Kind::Neg}, "neg", "-x."},
      {{Kind::Square}, "square", "x * x."},
      {{Kind::Sqrt}, "sqrt", "The square root."},
      {{Kind::Exp}, "exp", "e to the power x."},
      {{Kind::Log}, "log", "The natural logarithm."},
      {{Kind::Sin}, "sin", "The sine of radians."},
      {{Kind::Cos}, "cos", "The cosine of radians."},
      {{Kind::Relu}, "relu", "max(x, 0)."},
      {{Kind::LeakyRelu},
       "leaky_relu",
       "x, or slope * x below zero.",
       {{.name = "slope",
         .kind = AttributeKind::Number,
         .doc = "The slope below zero.",
         .fallback = "0.01"}}},
      {{Kind::Clip, -kInfinity, kInfinity},
       "clip",
       "x, held within [min, max].",
       {{.name = "min", .kind = AttributeKind::Number, .doc = "The least output."},
        {.name = "max", .kind = AttributeKind::Number, .doc = "The greatest output."}}},
      {{Kind::Elu, 1, 1},
       "elu",
       "x, or alpha * (exp(x) - 1) below zero.",
       {{.name = "alpha",
         .kind = AttributeKind::Number,
         .doc = "How far below zero it levels out.",
         .fallback = "1"}}},
      {{Kind::Tanh}, "tanh", "The hyperbolic tangent."},
      {{Kind::Sigmoid}, "sigmoid", "1 / (1 + exp(-x))."},
      {{Kind::Silu}, "silu", "x * sigmoid(x), also called swish."},
      {{Kind::Gelu}, "gelu", "x times the normal distribution function of x."},
      {{Kind::Softplus}, "softplus", "log(1 + exp(x))."},
      {{Kind::Softsign}, "softsign", "x / (1 + |x|)."},
      {{Kind::Mish}, "mish", "x * tanh(softplus(x))."},
      {{Kind::HardSigmoid, 1. / 6, 0.5}, "hard_sigmoid", "x / 6 + 1 / 2, held within [0, 1]."},
      {{Kind::HardSwish}, "hard_swish", "x * hard_sigmoid(x)."},
  };
  return functions;
}

template <class T>
class ActivationStep final : public Step {
 public:
  ActivationStep(const Unary& function, Index size)
      : function_(function), kernel_(unary_kernel<T>(function.kind)), size_(size) {}
  void run(const Call& call) const noexcept override {
    kernel_(function_, call.in<T>(0, call.first), call.out<T>(), call.count * size_);
  }

 private:
  Unary function_;
  UnaryKernel<T> kernel_;
  Index size_;
};

}  // namespace

std::string_view Activation::name() const {
  const auto& all = named_functions();
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Named& n) { return n.function.kind == function_.kind; });
  return found == all.end() ? "function" : found->name;
}

Tensor Activation::evaluate(const Clips& clips) const {
  Tensor output = clips.make_output(clips.length(0));
  for (Index i = 0; i < output.size(); ++i) output.set(i, function_(clips.inputs[0].at(i)));
  return output;
}

std::unique_ptr<Step> Activation::make_step(const StepContext& context) const {
  return make_typed_step<ActivationStep>(context.output.dtype, function_, context.output.size());
}

Backward Activation::make_backward(const BackwardContext& context) const {
  const bool from_result = has_slope_in_result(function_);
  const auto pass = [function = function_, from_result, size = context.output.size()]<class T>(
                        const GradientKernels<T>& kernels, const BackwardCall& call) {
    kernels.add_slopes(function, from_result ? call.out<T>(call.first) : call.in<T>(0, call.first),
                       call.out_gradient<T>(call.first), call.in_gradient<T>(0, call.first),
                       call.count * size);
  };
  return {kernel_pass(context.output.dtype, pass), !from_result, from_result};
}

void add_activation_ops(std::vector<OpSpec>& table) {
  for (const Named& named : named_functions()) {
    const auto build = [&named](NodeRequest& request) {
      Unary function = named.function;
      if (!named.attributes.empty()) function.a = request.get_or(named.attributes[0].name, function.a);
      if (named.attributes.size() > 1) function.b = request.get_or(named.attributes[1].name, function.b);
      return request.add(make_activation(function), request.inputs);
    };
    table.push_back(
        {std::string(named.name), std::string(named.summary), "framewise", 1, 1, named.attributes, build});
  }
}

}  // namespace pl
