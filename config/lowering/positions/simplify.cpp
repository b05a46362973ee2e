// The functions of formulas that are not sums. Each makes an atom only if no rule lets it do without one.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "config/lowering/positions/formula.h"

namespace pl::lowering {
namespace {

using AtomKind = Atom::Kind;

/// A number that would swallow others in a sum, such as the -3.4e38 that fills a mask.
bool is_huge(double x) { return !(std::abs(x) < 1e15); }

/// The atom, if the formula is just that.
const Atom* sole_atom(const Formula& x) {
  const bool is_sole = x.terms().size() == 1 && x.terms()[0].factor == 1 && x.offset() == 0 && !x.length();
  return is_sole ? x.terms()[0].atom.get() : nullptr;
}

/// The atom, if the formula chooses between two constants.
const Atom* choice_of_constants(const Formula& x) {
  const Atom* atom = sole_atom(x);
  const bool fits = atom != nullptr && atom->kind == AtomKind::Select && atom->operands[1].constant() &&
                    atom->operands[2].constant();
  return fits ? atom : nullptr;
}

/// Applies `function` to the one or two values that `x` can have, if it has no more.
template <class Function>
std::optional<Formula> by_cases(const Formula& x, const Function& function) {
  if (const auto constant = x.constant()) return function(*constant);
  if (x.is_boolean()) return select(x, function(1), function(0));
  const Atom* choice = choice_of_constants(x);
  if (choice == nullptr) return std::nullopt;
  return select(choice->operands[0], function(choice->operands[1].offset()),
                function(choice->operands[2].offset()));
}

/// The least whole number that makes a whole number of `x`, to within float32's rounding and `slack`. Zero if
/// none is small.
Index denominator_of(double x, double slack = 0) {
  constexpr Index kGreatest = 1024;
  const double tolerance = 0x1p-23 + (x == 0 ? 0 : slack / std::abs(x));
  const auto is_nearly_whole = [&](double y) {
    return std::abs(y - std::round(y)) <= tolerance * std::abs(y);
  };
  if (is_huge(x)) return 0;
  for (Index denominator = 1; denominator <= kGreatest; ++denominator) {
    if (is_nearly_whole(x * static_cast<double>(denominator))) return denominator;
  }
  return std::abs(x) > 0x1p-22 && is_nearly_whole(1 / x) ? std::llround(std::abs(1 / x)) : 0;
}

/// A formula as a whole number over a constant.
struct Fraction {
  Formula numerator;
  double denominator;
};

std::optional<Fraction> as_fraction(const Formula& x) {
  if (x.is_whole()) return Fraction{x, 1};
  Index common = 1;
  const auto include = [&](Index denominator) {
    common = common > INT32_MAX ? 0 : std::lcm(common, denominator);
  };
  for (const Formula::Term& term : x.terms()) include(term.atom->is_whole ? denominator_of(term.factor) : 0);
  if (x.length()) include(denominator_of(x.length()->slope()));
  if (common == 0 || common > INT32_MAX) return std::nullopt;
  // The offset of (i + 0.5) * scale - 0.5 may be small, but it carries the error of the scale.
  const auto scaled = [&](double number) { return number * static_cast<double>(common); };
  double slack = 0;
  for (const Formula::Term& term : x.terms()) slack += std::abs(std::remainder(scaled(term.factor), 1));
  common *= denominator_of(scaled(x.offset()), slack);
  if (common == 0 || common > INT32_MAX) return std::nullopt;

  const auto denominator = static_cast<double>(common);
  Formula numerator = std::round(x.offset() * denominator);
  for (const auto& [factor, atom] : x.terms())
    numerator = numerator + Formula(Formula::Term{std::round(factor * denominator), atom});
  if (x.length()) numerator = numerator + Formula(*x.length() * denominator);
  return numerator.is_whole() ? std::optional(Fraction{numerator, denominator}) : std::nullopt;
}

/// A bound on `x` in terms of T, from above if `sign` is 1 and from below if it is -1.
std::optional<Length> bound_in_length(const Formula& x, double sign) {
  Length bound = x.length().value_or(0) + x.offset();
  for (const auto& [factor, atom] : x.terms()) {
    const double side = factor > 0 ? sign : -sign;
    const double plain = side > 0 ? atom->range.greatest : atom->range.least;
    std::optional<Length> part;
    if (!is_huge(plain)) {
      part = plain;
    } else if (atom->kind == AtomKind::Frame) {
      part = *atom->count - 1;
    } else if (atom->kind == AtomKind::Quotient) {
      if (const auto inner = bound_in_length(atom->operands[0], side))
        part = (*inner / atom->divisor).floor();
    }
    if (!part) return std::nullopt;
    bound = bound + *part * factor;
  }
  return bound;
}

/// The range of `x`, given that each frame number is below its count: i - T is at most -1.
Range tight_range(const Formula& x) {
  Range range = x.range();
  if (!x.length() || is_huge(x.offset())) return range;
  if (const auto below = bound_in_length(x, -1))
    range.least = std::max(range.least, Formula(*below).range().least);
  if (const auto above = bound_in_length(x, 1))
    range.greatest = std::min(range.greatest, Formula(*above).range().greatest);
  return range;
}

Formula binary_atom(Binary function, const Formula& x, const Formula& y, Range range, bool is_whole) {
  return Formula(Atom{.kind = AtomKind::Binary,
                      .operands = {x, y},
                      .range = range,
                      .is_whole = is_whole,
                      .binary = function});
}

/// Whether some number of the formula is huge, so that a difference would lose the others.
bool has_huge_part(const Formula& x) {
  return is_huge(x.offset()) ||
         std::any_of(x.terms().begin(), x.terms().end(), [](const Formula::Term& term) {
           const Range& range = term.atom->range;
           const bool holds_fill = term.atom->kind == AtomKind::Select || term.atom->kind == AtomKind::LookUp;
           return is_huge(term.factor) || (holds_fill && !term.atom->is_whole && is_huge(range.least));
         });
}

/// A comparison with a minimum or a maximum is two comparisons. Models clamp a band to the clip in that way,
/// as in j >= max(i - 8, 0), and the half that is always true then drops out.
std::optional<Formula> compare_each_extreme(Binary function, const Formula& difference) {
  for (const Formula::Term& term : difference.terms()) {
    const Atom& atom = *term.atom;
    if (!atom.is_extreme() || Formula(Formula::Term{1, term.atom}).is_boolean()) continue;
    const Formula rest = difference - Formula(term);
    const bool needs_both = (atom.binary == Binary::Max) == (term.factor > 0);
    return apply(needs_both ? Binary::Min : Binary::Max,
                 apply(function, rest + atom.operands[0] * term.factor, 0),
                 apply(function, rest + atom.operands[1] * term.factor, 0));
  }
  return std::nullopt;
}

Formula compare(Binary function, const Formula& x, const Formula& y) {
  if (has_huge_part(x) || has_huge_part(y)) return binary_atom(function, x, y, {0, 1}, true);
  const std::optional<Fraction> fraction = as_fraction(x - y);
  const Formula difference = fraction ? fraction->numerator : x - y;
  const auto [least, greatest] = tight_range(difference);
  if (function == Binary::Equal) {
    if (least > 0 || greatest < 0 || least == greatest) return least == 0 && greatest == 0 ? 1 : 0;
  } else {
    if (pl::apply(function, greatest, 0) != 0) return 1;
    if (pl::apply(function, least, 0) == 0) return 0;
    if (const auto both = compare_each_extreme(function, difference)) return *both;
  }
  return binary_atom(function, difference, 0, {0, 1}, true);
}

Formula extreme(Binary function, const Formula& x, const Formula& y);

/// The extreme of two fractions is a fraction, so a position that is clamped can still be rounded exactly.
std::optional<Formula> extreme_of_fractions(Binary function, const Formula& x, const Formula& y) {
  if ((x.is_whole() && y.is_whole()) || has_huge_part(x) || has_huge_part(y)) return std::nullopt;
  const std::optional<Fraction> a = as_fraction(x);
  const std::optional<Fraction> b = a ? as_fraction(y) : std::nullopt;
  if (!b) return std::nullopt;
  const auto common =
      static_cast<double>(std::lcm(std::llround(a->denominator), std::llround(b->denominator)));
  if (common > INT32_MAX) return std::nullopt;
  return extreme(function, a->numerator * (common / a->denominator),
                 b->numerator * (common / b->denominator)) *
         (1 / common);
}

Formula extreme(Binary function, const Formula& x, const Formula& y) {
  const Range a = x.range();
  const Range b = y.range();
  const Range gap = has_huge_part(x) || has_huge_part(y) ? a + b * -1 : tight_range(x - y);
  if (gap.greatest <= 0) return function == Binary::Min ? x : y;
  if (gap.least >= 0) return function == Binary::Min ? y : x;
  if (const auto fraction = extreme_of_fractions(function, x, y)) return *fraction;
  const Range range{pl::apply(function, a.least, b.least), pl::apply(function, a.greatest, b.greatest)};
  return binary_atom(function, x, y, range, x.is_whole() && y.is_whole());
}

Formula product(const Formula& x, const Formula& y) {
  if (x.constant()) return product(y, x);
  if (const auto factor = y.constant(); factor && !is_huge(*factor)) return x * *factor;
  if (x.is_boolean()) return select(x, y, 0);
  if (y.is_boolean()) return select(y, x, 0);
  const bool is_positive = x.range().least >= 0 && y.range().least >= 0;
  return binary_atom(Binary::Mul, x, y, {is_positive ? 0 : -kUnbounded, kUnbounded},
                     x.is_whole() && y.is_whole());
}

Formula quotient_of(const Formula& whole, double divisor) {
  if (divisor == 1) return whole;
  if (const auto length = whole.as_length()) return Formula((*length / divisor).floor());
  const Range range = tight_range(whole);
  return Formula(Atom{.kind = AtomKind::Quotient,
                      .operands = {whole},
                      .range = {std::floor(range.least / divisor), std::floor(range.greatest / divisor)},
                      .is_whole = true,
                      .divisor = divisor});
}

Formula remainder_of(const Formula& whole, double divisor) {
  if (whole.as_length()) return whole - quotient_of(whole, divisor) * divisor;
  return Formula(Atom{.kind = AtomKind::Remainder,
                      .operands = {whole},
                      .range = {0, divisor - 1},
                      .is_whole = true,
                      .divisor = divisor});
}

Formula unary_atom(const Unary& function, const Formula& x) {
  using Kind = Unary::Kind;
  Atom atom{.kind = AtomKind::Unary, .operands = {x}, .unary = function};
  const Range range = x.range();
  atom.is_whole = function.kind == Kind::Floor || function.kind == Kind::Round;
  const bool rises = atom.is_whole || function.kind == Kind::Exp || function.kind == Kind::Tanh ||
                     ((function.kind == Kind::Log || function.kind == Kind::Sqrt) && range.least >= 0);
  if (rises) atom.range = {function(range.least), function(range.greatest)};
  if (function.kind == Kind::Sin || function.kind == Kind::Cos) atom.range = {-1, 1};
  return Formula(std::move(atom));
}

Formula floor_of(const Formula& x) {
  const std::optional<Fraction> fraction = as_fraction(x);
  return fraction ? quotient_of(fraction->numerator, fraction->denominator)
                  : unary_atom({Unary::Kind::Floor}, x);
}

/// A position less its own floor must not drift, as it would if only the floor took the scale for a fraction.
Formula exact_beside_floors(const Formula& sum) {
  const auto is_floor = [](const Formula::Term& term) { return term.atom->kind == AtomKind::Quotient; };
  if (sum.is_whole() || std::none_of(sum.terms().begin(), sum.terms().end(), is_floor)) return sum;
  const std::optional<Fraction> fraction = as_fraction(sum);
  return fraction ? fraction->numerator * (1 / fraction->denominator) : sum;
}

/// For a test that is the same from some early frame on, such as i > 0: that frame, or else nothing.
std::optional<Index> first_steady_frame(const Formula& condition) {
  constexpr double kEarly = 16;
  const Atom* test = sole_atom(condition);
  if (test == nullptr || !test->is_comparison() || test->operands[1] != 0) return std::nullopt;
  const Formula& tested = test->operands[0];
  if (tested.length() || tested.terms().size() != 1 || tested.terms()[0].atom->kind != AtomKind::Frame)
    return std::nullopt;
  const double steady = std::floor(-tested.offset() / tested.terms()[0].factor) + 1;
  return steady >= 1 && steady <= kEarly ? std::optional(static_cast<Index>(steady)) : std::nullopt;
}

/// The branch that a choice ends up with, if it gives the same numbers as the other where the other is
/// chosen. Putting -1 in front of 0, 1, 2 ... is i == 0 ? -1 : i - 1, which is just i - 1.
std::optional<Formula> branch_that_covers_both(const Formula& condition, const Formula& if_true,
                                               const Formula& if_false) {
  const std::optional<Index> steady = first_steady_frame(condition);
  const int other = condition.reads_frame(0) ? 1 : 0;
  if (!steady || if_true.reads_frame(other) || if_false.reads_frame(other)) return std::nullopt;
  const auto at = [](const Formula& x, Index frame) {
    return x.at(static_cast<double>(frame), static_cast<double>(frame));
  };
  const Formula last_test = at(condition, *steady);
  for (Index frame = 0; frame < *steady; ++frame) {
    if (at(condition, frame) != last_test && at(if_true, frame) != at(if_false, frame)) return std::nullopt;
  }
  return last_test == 1 ? if_true : if_false;
}

}  // namespace

Formula apply(const Unary& function, const Formula& x) {
  using Kind = Unary::Kind;
  if (const auto cases = by_cases(x, function)) return *cases;
  switch (function.kind) {
    case Kind::Neg: return x * -1;
    case Kind::Abs: return extreme(Binary::Max, x, x * -1);
    case Kind::Relu: return extreme(Binary::Max, x, 0);
    case Kind::Clip: return extreme(Binary::Min, extreme(Binary::Max, x, function.a), function.b);
    case Kind::Sign: return compare(Binary::Less, 0, x) - compare(Binary::Less, x, 0);
    case Kind::Floor: return floor_of(x);
    case Kind::Ceil: return floor_of(x * -1) * -1;
    case Kind::Trunc: return select(compare(Binary::Less, x, 0), floor_of(x * -1) * -1, floor_of(x));
    case Kind::Round: return x.is_whole() ? x : unary_atom(function, x);
    default: return unary_atom(function, x);
  }
}

Formula apply(Binary function, const Formula& x, const Formula& y) {
  const std::optional<double> left = x.constant();
  const std::optional<double> right = y.constant();
  std::optional<Formula> cases;
  if (right) cases = by_cases(x, [&](double value) { return pl::apply(function, value, *right); });
  if (left && !right) cases = by_cases(y, [&](double value) { return pl::apply(function, *left, value); });
  if (cases) return *cases;

  const bool has_whole_divisor = right && *right >= 1 && !is_huge(*right) && y.is_whole() && x.is_whole();
  switch (function) {
    case Binary::Add: return exact_beside_floors(x + y);
    case Binary::Sub: return exact_beside_floors(x - y);
    case Binary::Mul: return product(x, y);
    case Binary::Div:
      if (right && !is_huge(*right) && !is_huge(1 / *right)) return x * (1 / *right);
      break;
    case Binary::Mod:
      if (has_whole_divisor) return remainder_of(x, *right);
      if (right && *right != 0) return x - floor_of(x * (1 / *right)) * *right;
      break;
    case Binary::Fmod:
      if (!right || *right <= 0) break;
      return select(compare(Binary::Less, x, 0), apply(Binary::Mod, x * -1, y) * -1,
                    apply(Binary::Mod, x, y));
    case Binary::Min:
    case Binary::Max: return extreme(function, x, y);
    case Binary::Equal:
    case Binary::Less:
    case Binary::LessOrEqual: return compare(function, x, y);
    case Binary::BitAnd:
    case Binary::BitOr:
      if (x.is_boolean() && y.is_boolean())
        return extreme(function == Binary::BitAnd ? Binary::Min : Binary::Max, x, y);
      break;
    default: break;
  }
  return binary_atom(function, x, y, {}, false);
}

Formula select(const Formula& condition, const Formula& if_true, const Formula& if_false) {
  if (const auto known = condition.constant()) return *known != 0 ? if_true : if_false;
  if (if_true == if_false) return if_true;
  if (!condition.is_boolean()) return select(compare(Binary::Equal, condition, 0), if_false, if_true);
  if (if_true == 1 && if_false == 0) return condition;
  if (if_true == 0 && if_false == 1) return Formula(1) - condition;
  if (const auto branch = branch_that_covers_both(condition, if_true, if_false)) return *branch;
  const auto is_count = [](const Formula& x) { return x.is_whole() && !is_huge(x.offset()); };
  return Formula(Atom{.kind = AtomKind::Select,
                      .operands = {condition, if_true, if_false},
                      .range = if_true.range().hull(if_false.range()),
                      .is_whole = is_count(if_true) && is_count(if_false)});
}

Formula look_up(const std::shared_ptr<const Table>& table, const Formula& position) {
  if (const auto cases = by_cases(position, [&](double at) { return table->column.at(at); })) return *cases;
  return Formula(Atom{.kind = AtomKind::LookUp,
                      .operands = {position},
                      .range = table->range,
                      .is_whole = table->is_whole && !is_huge(table->range.least),
                      .table = table});
}

double as_simple_fraction(double x) {
  const auto denominator = static_cast<double>(denominator_of(x));
  return denominator == 0 ? x : std::round(x * denominator) / denominator;
}

bool is_never_negative(const Formula& x) { return compare(Binary::LessOrEqual, 0, x) == 1; }

Formula rebuilt(const Atom& atom, const std::vector<Formula>& operands) {
  switch (atom.kind) {
    case AtomKind::Frame: break;
    case AtomKind::Quotient: return quotient_of(operands[0], atom.divisor);
    case AtomKind::Remainder: return remainder_of(operands[0], atom.divisor);
    case AtomKind::Unary: return apply(atom.unary, operands[0]);
    case AtomKind::Binary: return apply(atom.binary, operands[0], operands[1]);
    case AtomKind::Select: return select(operands[0], operands[1], operands[2]);
    case AtomKind::LookUp: return look_up(atom.table, operands[0]);
  }
  return Formula::frame(atom.which, *atom.count);
}

}  // namespace pl::lowering
