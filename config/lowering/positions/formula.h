#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "ops/time/positions.h"

namespace pl::lowering {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

/// Bounds on a number, both included.
struct Range {
  double least = -kUnbounded;
  double greatest = kUnbounded;

  bool is_point() const { return least == greatest; }
  Range operator+(const Range& other) const;
  Range operator*(double factor) const;
  Range hull(const Range& other) const;
};

struct Atom;

/// A number that a model computes from positions alone: up to two frame numbers, and the clip's length T.
///
/// Masks, rotary angles and indices into tables are all such numbers, and exporters spell each in many ways.
/// Matching the spellings would miss some and misread others. So the importer does the model's arithmetic on
/// formulas, and then asks a formula what it is: `Trend` says where it repeats, and since it repeats,
/// evaluating a short stretch of it decides everything.
///
/// A formula is kept as a sum, so that like terms cancel:
///
///     a constant  +  a Length  +  factor x atom  +  factor x atom ...
///
/// An atom is a frame number, or something that is not linear: a quotient, a comparison, a choice, a table's
/// entry, or any other function. Every formula knows its range, and an atom whose result follows from the
/// ranges of its operands is never made. For frame numbers i and j in a clip of T frames:
///
///     the model writes                    the formula is
///     (i + 1) - i == 1                    1
///     j < T                               1, since frame numbers know their bound
///     sign(i / 2) * floor(abs(i / 2))     floor(i / 2)
///     j >= max(i - 8, 0)                  i - j - 8 <= 0
///
/// Invariants: a formula is immutable, and equals what the model computes, in real arithmetic, wherever its
/// frame numbers are within their bounds. Before rounding or comparing, a float that is within rounding of a
/// small fraction is taken to be that fraction, so floor(i * 0.1f) is floor(i / 10) for every i.
class Formula {
 public:
  struct Term {
    double factor;
    std::shared_ptr<const Atom> atom;
  };

  Formula(double constant = 0);  // NOLINT(google-explicit-constructor)
  explicit Formula(const Length& length);
  explicit Formula(Atom atom);
  explicit Formula(Term term);
  /// Frame number `which`, 0 or 1, along an axis of `count` frames.
  static Formula frame(int which, const Length& count);

  double offset() const { return offset_; }
  /// The part that depends on T alone, if there is one.
  const std::optional<Length>& length() const { return length_; }
  const std::vector<Term>& terms() const { return terms_; }

  std::optional<double> constant() const;
  /// Its value, if it reads no frame number and is a plain Length.
  std::optional<Length> as_length() const;
  Range range() const;
  bool is_whole() const;
  /// Whether it is always 0 or 1.
  bool is_boolean() const;
  bool reads_frame(int which) const;
  bool reads_length() const;
  /// Its atoms, counting each use. It bounds the work and the depth of any walk over the formula.
  Index size() const;
  std::size_t hash() const;
  /// Whether the two are written alike, which implies that they are equal.
  bool operator==(const Formula& other) const;

  Formula operator+(const Formula& other) const;
  Formula operator-(const Formula& other) const { return *this + other * -1; }
  Formula operator*(double factor) const;

  /// The formula with `first` and `second` in place of its frame numbers, simplified again.
  Formula at(const Formula& first, const Formula& second = 0) const;

 private:
  double offset_ = 0;
  std::optional<Length> length_;
  std::vector<Term> terms_;
};

/// A column of one of the model's constants, with what formulas need to know of it.
struct Table {
  explicit Table(Column entries);

  Column column;
  Range range;
  bool is_whole = true;
};

/// What a formula cannot write as a sum. The functions below make atoms, after trying to do without.
struct Atom {
  enum class Kind {
    Frame,      ///< frame number `which`, below `count`
    Quotient,   ///< floor(x / divisor), of a whole x
    Remainder,  ///< x - divisor * floor(x / divisor), of a whole x
    Unary,
    Binary,
    Select,  ///< y if x, which is 0 or 1, or else z
    LookUp,  ///< entry x of `table`
  };

  Kind kind;
  std::vector<Formula> operands;
  Range range;
  bool is_whole = false;
  int which = 0;
  std::optional<Length> count;
  double divisor = 1;
  pl::Unary unary{};
  pl::Binary binary{};
  std::shared_ptr<const Table> table;

  // Formula's constructor works these out.
  std::array<bool, 2> reads_frame{};
  bool reads_length = false;
  Index size = 1;
  std::size_t hash = 0;

  bool operator==(const Atom& other) const;
  bool is_comparison() const;
  /// Whether it is a minimum or a maximum.
  bool is_extreme() const;
  /// Whether it is one of those or a comparison, and so follows the sign of its operands' difference.
  bool is_ordering() const { return is_comparison() || is_extreme(); }
};

using Formulas = CountedVector<Formula>;

constexpr bool is_comparison(Binary function) {
  return function == Binary::Equal || function == Binary::Less || function == Binary::LessOrEqual;
}

Formula apply(const Unary& function, const Formula& x);
Formula apply(Binary function, const Formula& x, const Formula& y);
Formula select(const Formula& condition, const Formula& if_true, const Formula& if_false);
/// A position that is out of range stands for the nearest end.
Formula look_up(const std::shared_ptr<const Table>& table, const Formula& position);

/// The small fraction that is within float32's rounding of `x`, or else `x`.
double as_simple_fraction(double x);

/// Whether `x` is provably zero or more, for every frame number of every clip.
bool is_never_negative(const Formula& x);

/// What an atom would be with other operands.
Formula rebuilt(const Atom& atom, const std::vector<Formula>& operands);

}  // namespace pl::lowering
