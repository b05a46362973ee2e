// Formulas as sums. simplify.cpp makes their atoms.

#include "config/lowering/positions/formula.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "config/lowering/value.h"
#include "engine/limits.h"

namespace pl::lowering {
namespace {

/// A mask has about 50 atoms. This keeps a hostile model from filling the stack.
constexpr Index kMostAtoms = 4096;

bool is_whole_number(double x) { return x == std::floor(x); }

std::size_t mixed(std::size_t seed, std::size_t more) {
  return (seed ^ more) * 0x9e3779b97f4a7c15 + (seed >> 29);
}

Range range_of(const Length& length) {
  const auto [least, greatest] = length.range();
  return {length.slope() < 0 ? -kUnbounded : least, length.slope() > 0 ? kUnbounded : greatest};
}

template <class Test>
bool any_atom(const Formula& x, const Test& test) {
  return std::any_of(x.terms().begin(), x.terms().end(),
                     [&](const Formula::Term& term) { return test(*term.atom); });
}

}  // namespace

Range Range::operator+(const Range& other) const {
  const Range sum{least + other.least, greatest + other.greatest};
  return std::isnan(sum.least) || std::isnan(sum.greatest) ? Range{} : sum;
}

Range Range::operator*(double factor) const {
  if (factor == 0) return {0, 0};
  return factor > 0 ? Range{least * factor, greatest * factor} : Range{greatest * factor, least * factor};
}

Range Range::hull(const Range& other) const {
  return {std::min(least, other.least), std::max(greatest, other.greatest)};
}

Table::Table(Column entries) : column(std::move(entries)), range{kUnbounded, -kUnbounded} {
  spend_work(static_cast<double>(column.size));
  for (Index i = 0; i < column.size; ++i) {
    const double entry = column.numbers.at(column.offset + i * column.stride);
    range = std::isnan(entry) ? Range{} : range.hull({entry, entry});
    is_whole = is_whole && is_whole_number(entry);
  }
}

bool Atom::operator==(const Atom& other) const {
  if (this == &other) return true;
  return hash == other.hash && kind == other.kind && which == other.which && divisor == other.divisor &&
         unary.kind == other.unary.kind && unary.a == other.unary.a && unary.b == other.unary.b &&
         binary == other.binary && table == other.table && operands == other.operands;
}

bool Atom::is_comparison() const { return kind == Kind::Binary && lowering::is_comparison(binary); }

bool Atom::is_extreme() const {
  return kind == Kind::Binary && (binary == pl::Binary::Min || binary == pl::Binary::Max);
}

Formula::Formula(double constant) : offset_(constant) {}

Formula::Formula(const Length& length) : offset_(length.at(0)) {
  if (!length.constant()) length_ = length - offset_;
}

Formula::Formula(Term term) : terms_{std::move(term)} {}

Formula::Formula(Atom atom) {
  if (atom.range.is_point() && atom.kind != Atom::Kind::Frame) {
    offset_ = atom.range.least;
    return;
  }
  spend_work(4 * cost::kObject);
  spend_memory(sizeof(Atom) + atom.operands.size() * sizeof(Formula));
  atom.reads_frame[atom.which] = atom.kind == Atom::Kind::Frame;
  for (const auto part : {static_cast<int>(atom.kind), atom.which, static_cast<int>(atom.unary.kind),
                          static_cast<int>(atom.binary)}) {
    atom.hash = mixed(atom.hash, static_cast<std::size_t>(part));
  }
  atom.hash = mixed(atom.hash, std::hash<const Table*>()(atom.table.get()));
  for (const Formula& operand : atom.operands) {
    for (const int which : {0, 1})
      atom.reads_frame[which] = atom.reads_frame[which] || operand.reads_frame(which);
    atom.reads_length = atom.reads_length || operand.reads_length();
    atom.size += operand.size();
    atom.hash = mixed(atom.hash, operand.hash());
  }
  if (atom.size > kMostAtoms) refuse_streaming("its arithmetic on frame numbers is too long to follow");
  terms_.push_back({1, std::make_shared<const Atom>(std::move(atom))});
}

Formula Formula::frame(int which, const Length& count) {
  return Formula(Atom{
      .kind = Atom::Kind::Frame, .range = {0, kUnbounded}, .is_whole = true, .which = which, .count = count});
}

std::optional<double> Formula::constant() const {
  return terms_.empty() && !length_ ? std::optional(offset_) : std::nullopt;
}

std::optional<Length> Formula::as_length() const {
  if (!terms_.empty()) return std::nullopt;
  return length_ ? *length_ + offset_ : Length(offset_);
}

Range Formula::range() const {
  Range all = std::isnan(offset_) ? Range{} : Range{offset_, offset_};
  if (length_) all = all + range_of(*length_);
  for (const Term& term : terms_) all = all + term.atom->range * term.factor;
  return all;
}

bool Formula::is_whole() const {
  const auto is_whole_term = [](const Term& term) {
    return term.atom->is_whole && is_whole_number(term.factor);
  };
  return is_whole_number(offset_) && std::all_of(terms_.begin(), terms_.end(), is_whole_term) &&
         (!length_ || length_->floor() == *length_);
}

bool Formula::is_boolean() const {
  const Range bounds = range();
  return bounds.least >= 0 && bounds.greatest <= 1 && is_whole();
}

bool Formula::reads_frame(int which) const {
  return any_atom(*this, [&](const Atom& atom) { return atom.reads_frame[which]; });
}

bool Formula::reads_length() const {
  return length_ || any_atom(*this, [](const Atom& atom) { return atom.reads_length; });
}

Index Formula::size() const {
  Index atoms = 0;
  for (const Term& term : terms_) atoms += term.atom->size;
  return atoms;
}

std::size_t Formula::hash() const {
  std::size_t sum = std::hash<double>()(offset_);
  for (const Term& term : terms_) sum += mixed(term.atom->hash, std::hash<double>()(term.factor));
  return sum;
}

bool Formula::operator==(const Formula& other) const {
  const auto are_alike = [](const Term& a, const Term& b) {
    return a.factor == b.factor && *a.atom == *b.atom;
  };
  return offset_ == other.offset_ && length_ == other.length_ &&
         std::is_permutation(terms_.begin(), terms_.end(), other.terms_.begin(), other.terms_.end(),
                             are_alike);
}

Formula Formula::operator+(const Formula& other) const {
  spend_work(cost::kObject + static_cast<double>((terms_.size() + 1) * (other.terms_.size() + 1)));
  Formula sum = length_ && other.length_ ? Formula(*length_ + *other.length_) : Formula();
  if (!length_ || !other.length_) sum.length_ = length_ ? length_ : other.length_;
  sum.offset_ += offset_ + other.offset_;
  sum.terms_ = terms_;
  for (const Term& term : other.terms_) {
    const auto like = std::find_if(sum.terms_.begin(), sum.terms_.end(),
                                   [&](const Term& own) { return *own.atom == *term.atom; });
    if (like == sum.terms_.end()) {
      sum.terms_.push_back(term);
    } else {
      like->factor += term.factor;
    }
  }
  std::erase_if(sum.terms_, [](const Term& term) { return term.factor == 0; });
  return sum;
}

Formula Formula::operator*(double factor) const {
  if (factor == 0 && !constant()) return 0;
  Formula product = *this;
  product.offset_ *= factor;
  if (length_) product.length_ = *length_ * factor;
  for (Term& term : product.terms_) term.factor *= factor;
  return product;
}

Formula Formula::at(const Formula& first, const Formula& second) const {
  Formula result = *this;
  result.terms_.clear();
  for (const auto& [factor, atom] : terms_) {
    std::vector<Formula> operands;
    for (const Formula& operand : atom->operands) operands.push_back(operand.at(first, second));
    const Formula& frame = atom->which == 0 ? first : second;
    result = result + (atom->kind == Atom::Kind::Frame ? frame : rebuilt(*atom, operands)) * factor;
  }
  return result;
}

}  // namespace pl::lowering
