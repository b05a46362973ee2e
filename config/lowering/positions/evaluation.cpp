#include "config/lowering/positions/evaluation.h"

#include <algorithm>
#include <unordered_map>

#include "engine/limits.h"

namespace pl::lowering {
namespace {

class Compiler {
 public:
  explicit Compiler(Length clip) : clip_(std::move(clip)) {}

  PositionProgram compile(const Formulas& formulas) && {
    for (const Formula& formula : formulas) program_.results.push_back(sum(formula));
    return std::move(program_);
  }

 private:
  using Instruction = PositionProgram::Instruction;
  using Kind = Instruction::Kind;

  Index emit(const Instruction& instruction) {
    program_.instructions.push_back(instruction);
    return std::ssize(program_.instructions) - 1;
  }

  Index number(double value) {
    if (value == 0 && zero_) return *zero_;
    const Index result = emit({.kind = Kind::Constant, .number = value});
    if (value == 0) zero_ = result;
    return result;
  }

  Index sum(const Formula& x) {
    Index total = number(x.offset());
    if (x.length()) {
      program_.lengths.push_back(x.length()->of(clip_));
      const Index length = emit({.kind = Kind::Length, .which = std::ssize(program_.lengths) - 1});
      total = emit({.kind = Kind::MultiplyAdd, .x = total, .y = length, .number = 1});
    }
    for (const Formula::Term& term : x.terms()) {
      const Index part = shared(*term.atom);
      const bool is_all_so_far = total == zero_ && term.factor == 1;
      total = is_all_so_far ? part
                            : emit({.kind = Kind::MultiplyAdd, .x = total, .y = part, .number = term.factor});
    }
    return total;
  }

  Index shared(const Atom& atom) {
    for (auto [twin, end] = done_.equal_range(atom.hash); twin != end; ++twin) {
      spend_work(cost::kLookUp);
      if (*twin->second.first == atom) return twin->second.second;
    }
    const Index result = compute(atom);
    done_.emplace(atom.hash, std::pair(&atom, result));
    return result;
  }

  Index compute(const Atom& atom) {
    std::array<Index, 3> in{};
    for (std::size_t i = 0; i < atom.operands.size(); ++i) in[i] = sum(atom.operands[i]);
    const auto divide = [&](Binary how) {
      return emit({.kind = Kind::Binary, .x = in[0], .y = number(atom.divisor), .binary = how});
    };
    switch (atom.kind) {
      case Atom::Kind::Frame: break;
      case Atom::Kind::Quotient:
        return emit({.kind = Kind::Unary, .x = divide(Binary::Div), .unary = {Unary::Kind::Floor}});
      case Atom::Kind::Remainder: return divide(Binary::Mod);
      case Atom::Kind::Unary: return emit({.kind = Kind::Unary, .x = in[0], .unary = atom.unary});
      case Atom::Kind::Binary:
        return emit({.kind = Kind::Binary, .x = in[0], .y = in[1], .binary = atom.binary});
      case Atom::Kind::Select: return emit({.kind = Kind::Select, .x = in[0], .y = in[1], .z = in[2]});
      case Atom::Kind::LookUp:
        program_.columns.push_back(atom.table->column);
        return emit({.kind = Kind::LookUp, .x = in[0], .which = std::ssize(program_.columns) - 1});
    }
    return emit({.kind = Kind::Frame, .which = atom.which});
  }

  Length clip_;
  PositionProgram program_;
  std::optional<Index> zero_;
  /// By their hashes, the atoms that have a register.
  std::unordered_multimap<std::size_t, std::pair<const Atom*, Index>> done_;
};

}  // namespace

PositionProgram compile(const Formulas& formulas, const Length& clip) {
  return Compiler(clip).compile(formulas);
}

Tensor tabulate(const Formulas& formulas, Stretch rows, Stretch distances) {
  const PositionProgram program = compile(formulas);
  const Index count = std::ssize(formulas);
  spend_work(static_cast<double>(rows.count) * static_cast<double>(distances.count) *
             static_cast<double>(program.instructions.size()) * cost::kDivision);
  Tensor values({rows.count, count, distances.count}, DType::Float64);
  auto* numbers = values.data<double>();
  CountedVector<double> registers(program.instructions.size());
  for (Index row = 0; row < rows.count; ++row) {
    for (Index d = 0; d < distances.count; ++d) {
      const Frames i = rows.first + row;
      program.run(i, i + distances.first + d, 0, registers.data());
      for (Index n = 0; n < count; ++n)
        numbers[(row * count + n) * distances.count + d] = registers[program.results[n]];
    }
  }
  return values;
}

Tensor tabulate_period(const Formulas& formulas, Frames period, Stretch distances) {
  return tabulate(formulas, {round_up(std::max<Frames>(-distances.first, 0), period), period}, distances);
}

}  // namespace pl::lowering
