#include "config/lowering/loops/sequence.h"

#include "config/lowering/movement.h"
#include "config/lowering/time.h"

namespace pl::lowering {
namespace {

Index rank_of_items(const Sequence& sequence) {
  require(!sequence.pieces.empty(), "its sequence is empty");
  const Sequence::Piece& first = sequence.pieces.front();
  return first.value.rank() - (first.is_run ? 1 : 0);
}

/// The items of a run, end to end along their `axis`.
Value merge_run(const Value& run, Index axis) {
  require(axis + 1 < run.rank(), "the items of its sequence differ in rank");
  const Value moved = move_axis(run, 0, axis);
  if (moved.dimension(axis + 1) == Length(1)) return squeeze(moved, {axis + 1});
  Lengths merged = moved.dimensions();
  const Index fixed = merged[axis].constant() ? axis : axis + 1;
  const auto factor = static_cast<double>(fixed_size(merged[fixed]));
  merged.erase(merged.begin() + fixed);
  merged[axis] = merged[axis] * factor;
  return reshape(moved, merged);
}

}  // namespace

Length Sequence::length() const {
  Length total;
  double singles = 0;
  for (const Piece& piece : pieces) {
    if (piece.is_run) {
      total = total + piece.value.dimension(0);
    } else {
      ++singles;
    }
  }
  return total + singles;
}

Sequence Sequence::itemised() const {
  if (runs_along_time()) refuse_streaming("it takes apart a sequence that is as long as the clip");
  Sequence items;
  for (const Piece& piece : pieces) {
    if (!piece.is_run) items.pieces.push_back(piece);
    for (Index i = 0; piece.is_run && i < piece.value.shape[0]; ++i)
      items.pieces.push_back({squeeze(part(piece.value, 0, i, i + 1), {0})});
  }
  return items;
}

Value Sequence::stacked(Index axis) const {
  std::vector<Value> runs;
  axis = Value::checked_axis(axis, rank_of_items(*this) + 1);
  for (const Piece& piece : pieces) runs.push_back(piece.is_run ? piece.value : unsqueeze(piece.value, {0}));
  return move_axis(concat(std::move(runs), 0), 0, axis);
}

Value Sequence::joined(Index axis) const {
  std::vector<Value> parts;
  axis = Value::checked_axis(axis, rank_of_items(*this));
  for (const Piece& piece : pieces)
    parts.push_back(piece.is_run ? merge_run(piece.value, axis) : piece.value);
  return concat(std::move(parts), axis);
}

Value as_value(Builder& builder, Sequence sequence) {
  spend_work(static_cast<double>(sequence.pieces.size()) * cost::kObject);
  Value value = builder.scalar(0, Element::Float);
  value.sequence = std::make_shared<const Sequence>(std::move(sequence));
  return value;
}

const Sequence& sequence_in(const Value& value) {
  require(value.sequence != nullptr, "it is given a tensor where a sequence belongs");
  return *value.sequence;
}

}  // namespace pl::lowering
