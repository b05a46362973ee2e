#include "config/onnx/pending_ops.h"

#include <algorithm>

#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/statistics/pending.h"
#include "config/lowering/time.h"
#include "engine/error.h"

namespace pl::onnx {
namespace {

bool is_one_of(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::find(types.begin(), types.end(), type) != types.end();
}

/// Ones, with the shape and the time axis of `x`. A pending value has these for its node, so that an op which
/// is run on them checks its inputs and works out its shape as usual.
Value outline_of(const Value& x) { return ones_like(x, x.element); }

class PendingNode {
 public:
  PendingNode(const Operands& in, std::exception_ptr refusal)
      : in_(in), type_(in.node.type), refusal_(std::move(refusal)) {}

  std::optional<Value> import() const {
    if (type_ == "Shape" || type_ == "Size") return run_on({outline_of(in_[0])});
    if (any([](const Value& x) { return x.pairs || x.sequence; })) return std::nullopt;
    if (type_ == "Expand") return expand_result();
    if (!any([](const Value& x) { return x.time.has_value(); })) return with_lengths_at_flush();
    if (is_one_of(type_, {"Add", "Sub", "Mul", "Div"})) return arithmetic();
    if (type_ == "MatMul") return matrix_product();
    if (type_ == "Einsum") return einsum();
    if (!in_[0].time) return std::nullopt;
    if (type_ == "Softmax") return softmax();
    if (!in_[0].pending) return std::nullopt;
    if (is_one_of(type_, {"ReduceSum", "ReduceMean", "GlobalAveragePool", "ReduceSumSquare", "ReduceL2"}))
      return reduction();
    if (is_one_of(type_, {"Reshape", "Flatten"})) return reshaped();
    return is_one_of(type_, {"Transpose", "Unsqueeze", "Squeeze"}) ? move() : function();
  }

 private:
  template <class Test>
  bool any(const Test& test) const {
    return std::any_of(in_.inputs.begin(), in_.inputs.end(), [&](auto& x) { return x && test(*x); });
  }

  /// The node's own op, with other first inputs.
  Value run_on(const std::vector<Value>& first) const {
    Operands operands = in_;
    std::copy(first.begin(), first.end(), operands.inputs.begin());
    for (const std::optional<Value>& input : operands.inputs) {
      if (input && input->pending) std::rethrow_exception(refusal_);
    }
    return operator_table().at(type_).import(operands).front();
  }

  /// With each of its values brought to `rank`.
  static Polynomial polynomial_of(const Value& x, Index rank) {
    return (x.pending ? x.pending->polynomial : Polynomial(x)).moved([&](const Value& base) {
      return with_rank(base, rank);
    });
  }

  Value pending(const Polynomial& polynomial, Value outline) const {
    outline.pending = std::make_shared<const Pending>(Pending{polynomial, refusal_});
    return outline;
  }

  /// A plain signal, if nothing that comes at flush is left in it.
  Value result(const Polynomial& polynomial, const Value& outline) const {
    if (polynomial.has_result_at_flush() || !polynomial.has_signal()) return pending(polynomial, outline);
    return cast(expand(polynomial.value(), outline.shape), outline.element);
  }

  /// Whether the values run along time together, frame by frame, and are not integers, whose ops truncate.
  static bool can_combine(const Value& x, const Value& y, const Value& outline) {
    const auto fits = [&](const Value& operand) {
      const Value ranked = with_rank(outline_of(operand), outline.rank());
      return ranked.shape[outline.time->axis] == 1 &&
             (!ranked.time || ranked.time->length == outline.time->length);
    };
    return outline.time && !outline.pairs && outline.element != Element::Integer && fits(x) && fits(y);
  }

  /// The clip's length is known at flush, so there it is a number like any other. What is made of it alone
  /// stays pending until it meets a result of the signal.
  std::optional<Value> with_lengths_at_flush() const {
    const bool moves = is_one_of(type_, {"Unsqueeze", "Squeeze", "Reshape", "Concat"});
    const auto is_length = [](const Value& x) { return x.is_symbolic() || x.pending; };
    if (!any(is_length) || (!moves && operator_table().at(type_).along_time != kFramewise))
      return std::nullopt;
    std::vector<Value> operands;
    for (std::size_t i = 0; in_.has(i); ++i) {
      const Value& x = in_[i];
      operands.push_back(x.pending ? x.pending->polynomial.value() : x.is_symbolic() ? at_flush(x) : x);
      if (x.pending) operands.back() = reshape_frames(expand(operands.back(), x.shape), x.shape, {});
      operands.back().element = x.element;
    }
    const Value value = run_on(operands);
    const bool meets_result =
        any([&](const Value& x) { return !is_length(x) && in_.builder.comes_at_flush(x.node); });
    return meets_result ? value : pending(Polynomial(value), outline_of(value));
  }

  std::optional<Value> expand_result() const {
    const Value outline = run_on({outline_of(in_[0])});
    if (!outline.has_constant_node() || !can_combine(in_[0], in_[0], outline)) return std::nullopt;
    return pending(polynomial_of(in_[0], outline.rank()), outline);
  }

  std::optional<Value> arithmetic() const {
    const Value outline = outline_of(in_[0]) * outline_of(in_[1]);
    if (in_.inputs.size() != 2 || !can_combine(in_[0], in_[1], outline)) return std::nullopt;
    const Polynomial x = polynomial_of(in_[0], outline.rank());
    if (type_ == "Mul" && in_[0].pending && in_[0].pending == in_[1].pending) return result(x * x, outline);
    const Polynomial y = polynomial_of(in_[1], outline.rank());
    return result(type_ == "Add"   ? x + y
                  : type_ == "Sub" ? x + y * -1
                  : type_ == "Mul" ? x * y
                                   : x * y.power(-1),
                  outline);
  }

  std::optional<Value> function() const {
    Value outline = outline_of(in_[0]);
    const Polynomial x = polynomial_of(in_[0], outline.rank());
    if (is_one_of(type_, {"Identity", "Cast", "CastLike"})) {
      outline.element = run_on({outline}).element;
      const bool stays_real = outline.element == Element::Float || outline.element == Element::Double;
      return stays_real ? std::optional(result(x, outline)) : std::nullopt;
    }
    if (type_ == "Neg") return result(x * -1, outline);
    if (type_ == "Exp") return result(x.exp(), outline);
    if (type_ == "Log") return result(x.log(), outline);
    if (type_ == "Pow" && !in_[1].pending && in_[1].rank() <= outline.rank())
      return result(x.power(in_[1].number()), outline);
    const bool sums_forwards = type_ == "CumSum" && outline.has_time_on(outline.axis(in_[1].integer())) &&
                               !in_.flag("reverse") && !in_.flag("exclusive");
    return sums_forwards ? std::optional(result(x.accumulated(), outline)) : std::nullopt;
  }

  std::optional<Value> move() const {
    const Value outline = run_on({outline_of(in_[0])});
    bool keeps_rank = true;
    const Polynomial moved = polynomial_of(in_[0], in_[0].rank()).moved([&](const Value& base) {
      Value other = run_on({base});
      keeps_rank = keeps_rank && other.rank() == outline.rank();
      return other;
    });
    return keeps_rank ? std::optional(pending(moved, outline)) : std::nullopt;
  }

  /// exp(x - log(sum(exp(x)))), which has the same weights as the softmax, in a form that a sum can use.
  std::optional<Value> softmax() const {
    const Value& x = in_[0];
    const Index axis = x.axis(in_.integer("axis", in_.opset < 13 ? 1 : -1));
    const bool takes_others = in_.opset < 13 && element_count(x.shape, axis, x.rank()) != 1;
    if (!x.has_time_on(axis) || takes_others || x.pending) return std::nullopt;
    const Polynomial powers = (Polynomial(x) + Polynomial(reduce(Reduction::Max, x, {axis})) * -1).exp();
    return pending(powers * Polynomial(sum_over_time(powers, x)).power(-1), outline_of(x));
  }

  Value sum_over_time(const Polynomial& x, const Value& outline) const {
    return x.mean(*outline.time) * at_flush(in_.builder.from_lengths({outline.time->length}, {}));
  }

  /// Time is reduced here, and any other axes by the op itself.
  std::optional<Value> reduction() const {
    const Value outline = outline_of(in_[0]);
    if (run_on({outline}).time) return std::nullopt;
    const Polynomial x = polynomial_of(in_[0], outline.rank());
    const Value total = type_ == "ReduceSum" ? sum_over_time(x, outline)
                        : is_one_of(type_, {"ReduceSumSquare", "ReduceL2"})
                            ? apply(Unary::Kind::Sqrt, sum_over_time(x * x, outline))
                            : x.mean(*outline.time);
    return cast(run_on({expand(total, outline.shape)}), outline.element);
  }

  /// A reshape that leaves time alone keeps the elements of each frame in order.
  std::optional<Value> reshaped() const {
    const Value& x = in_[0];
    const Value outline = run_on({in_.builder.signal(outline_of(x))});
    if (!outline.time || outline.time->length != x.time->length || outline.shape[outline.time->axis] != 1)
      return std::nullopt;
    return pending(polynomial_of(x, x.rank()).moved([&](const Value& base) {
      return reshape_frames(expand(base, x.shape), outline.shape, base.time ? outline.time : std::nullopt);
    }),
                   outline_of(outline));
  }

  /// [..., rows, time] by [..., time, columns], as attentive pooling may be written.
  std::optional<Value> matrix_product() const {
    const Index rank = std::max(in_[0].rank(), in_[1].rank());
    if (std::min(in_[0].rank(), in_[1].rank()) < 2) return std::nullopt;
    const Shape batch = identity_order(rank - 2);
    const auto labels = [&](const Value& x, const Shape& last) {
      return concatenated({batch.end() - (x.rank() - 2), batch.end()}, last);
    };
    enum : Index { kRow = -1, kDepth = -2, kColumn = -3 };
    return product_over_time(labels(in_[0], {kRow, kDepth}), labels(in_[1], {kDepth, kColumn}),
                             concatenated(batch, Shape{kRow, kColumn}));
  }

  /// Of two operands, with each axis named once and the result's too, as in "bt,btc->bc".
  std::optional<Value> einsum() const {
    std::string equation = in_.text("equation", "");
    std::erase(equation, ' ');
    const std::size_t comma = equation.find(',');
    const std::size_t arrow = equation.find("->");
    if (in_.inputs.size() != 2 || comma > arrow || arrow == std::string::npos ||
        equation.find('.') != std::string::npos)
      return std::nullopt;
    const auto labels = [&](std::size_t first, std::size_t end) {
      return Shape(&equation[first], &equation[end]);
    };
    return product_over_time(labels(0, comma), labels(comma + 1, arrow), labels(arrow + 2, equation.size()));
  }

  /// As `contract` of the first two inputs, if time is among the axes that are summed.
  std::optional<Value> product_over_time(const Shape& left, const Shape& right, const Shape& result) const {
    if (std::ssize(left) != in_[0].rank() || std::ssize(right) != in_[1].rank()) return std::nullopt;
    Shape labels = result;
    for (const Index label : concatenated(left, right)) {
      if (std::find(labels.begin(), labels.end(), label) == labels.end()) labels.push_back(label);
    }
    const auto spread_left = [&](const Value& x) { return spread({x, left}, labels); };
    const auto spread_right = [&](const Value& x) { return spread({x, right}, labels); };
    const Value x = spread_left(outline_of(in_[0]));
    const Value y = spread_right(outline_of(in_[1]));
    const Value outline = x * y;
    if (!can_combine(x, y, outline) || outline.time->axis < std::ssize(result)) return std::nullopt;
    const Polynomial products = polynomial_of(in_[0], in_[0].rank()).moved(spread_left) *
                                polynomial_of(in_[1], in_[1].rank()).moved(spread_right);
    return cast(contract({expand(sum_over_time(products, outline), outline.shape), labels}, result),
                in_[0].element);
  }

  const Operands& in_;
  const std::string& type_;
  std::exception_ptr refusal_;
};

}  // namespace

std::optional<Value> import_pending(const Operands& in, const std::exception_ptr& refusal) {
  try {
    return PendingNode(in, refusal).import();
  } catch (const Error&) {
    // The first refusal names the node that the user can do something about.
    return std::nullopt;
  }
}

}  // namespace pl::onnx
