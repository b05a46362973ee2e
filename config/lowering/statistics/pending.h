#pragma once

#include <exception>

#include "config/lowering/builder.h"

namespace pl::lowering {

/// A value that mixes a signal with results that come at flush, as `x - x.mean()` does. It cannot stream, and
/// has no node. But a model often only sums it over time, or takes the result out again, and then it can.
///
/// So it is kept as a sum of terms, each a product of signals and of results at flush. The latter are the
/// same in every frame, and come out of a sum over time. With m and M for the mean and the greatest of x:
///
///     the model writes                    it streams as
///     mean((x - m)^2)                     mean(u^2) + 2 v mean(u) + v^2,  for u = x - x[0] and v = x[0] - m
///     sum(softmax(e) x)                   a running mean of x, in which each frame has its share of exp(e)
///     log(cumsum(exp(x - M))) + M         logcumsumexp(x), since M cancels
///
/// All of it is in float64. Counting from x[0] keeps the terms near the size of their sum, whatever the
/// signal's offset, and makes the deviation of a constant signal exactly 0.
class Polynomial {
 public:
  /// `x` is a signal, a constant, a shape or a result at flush. Throws for anything else, as all here do if
  /// their result is not of this form.
  explicit Polynomial(const Value& x);

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator*(const Polynomial& other) const;
  Polynomial operator*(double factor) const;
  Polynomial power(double exponent) const;
  Polynomial exp() const;
  Polynomial log() const;
  /// With `move` applied to each of its values.
  Polynomial moved(const std::function<Value(const Value&)>& move) const;

  /// The running sum along time.
  Polynomial accumulated() const;
  /// The mean over all of `time`, at flush.
  Value mean(const TimeAxis& time) const;

  bool has_signal() const;
  bool has_result_at_flush() const;
  /// Its value, if it has only one of those.
  Value value() const;

 private:
  struct Factor {
    Value base;
    /// If not 0, the factor is exp(rate x base).
    double rate = 0;

    bool operator==(const Factor& other) const;
  };
  struct Term {
    double number = 1;
    /// In the order of their nodes.
    std::vector<Factor> factors;
  };
  /// Some factors of a term, multiplied out as `product` x exp(`exponent`).
  struct Side {
    std::optional<Value> product;
    std::optional<Value> exponent;

    void multiply_by(const Factor& factor);
  };

  Polynomial(Builder& builder, std::vector<Term> terms);
  /// The factors that are signals, or else the others.
  static Side side_of(const Term& term, bool of_signals);
  /// `number` times those factors.
  Value value_of(Side side, double number) const;
  static Term product_of(Term x, const Term& y);
  Polynomial centred() const;
  const Term& only_term() const;

  Builder* builder_;
  std::vector<Term> terms_;
  bool is_centred_ = false;
};

/// What a Value holds in place of a node while it is such a mix, or a function of the clip's length that is
/// no Length, such as T / (T - 1).
struct Pending {
  Polynomial polynomial;
  /// Why it cannot stream, should the model need it as it is.
  std::exception_ptr refusal;
};

/// A shape or a constant that follows from the clip's length, as a result at flush.
Value at_flush(const Value& shape);

}  // namespace pl::lowering
