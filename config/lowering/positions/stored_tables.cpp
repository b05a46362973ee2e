#include "config/lowering/positions/stored_tables.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "config/lowering/movement.h"
#include "config/lowering/positions/evaluation.h"
#include "engine/limits.h"
#include "pulse/plan/streamable.h"

namespace pl::lowering {

/// A `positions` op that looks up a table's rows. The table's other half comes later in the model, if at all,
/// so the importer may still give the op other formulas.
class StoredTable final : public Streamable {
 public:
  /// `rows` is [frames, columns].
  StoredTable(Tensor rows, FrameType type, Length length)
      : rows_(std::move(rows)), type_(std::move(type)), length_(std::move(length)) {
    Formulas entries;
    for (Index column = 0; column < type_.size(); ++column) {
      const Column numbers{rows_, column, type_.size(), rows_.shape()[0]};
      entries.push_back(look_up(std::make_shared<const Table>(numbers), frame()));
    }
    compute(entries);
  }

  const Tensor& rows() const { return rows_; }
  Formula frame() const { return Formula::frame(0, length_); }
  void compute(const Formulas& entries) { positions_ = make_positions(compile(entries), type_); }

  bool is_like(const StoredTable& other) const {
    return rows_.shape() == other.rows_.shape() && type_.dtype == other.type_.dtype &&
           length_ == other.length_;
  }

  std::string_view name() const override { return positions().name(); }
  FrameType infer(std::span<const FrameType> inputs) const override { return positions().infer(inputs); }
  TimeRule time_rule() const override { return positions().time_rule(); }
  Tensor evaluate(const Clips& clips) const override { return positions().evaluate(clips); }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return positions().make_step(context);
  }

 private:
  const Streamable& positions() const { return dynamic_cast<const Streamable&>(*positions_); }

  Tensor rows_;
  FrameType type_;
  Length length_;
  OpPtr positions_;
};

namespace {

/// Frame t is at `start`, turned by t x `frequency`.
struct Rotation {
  std::complex<double> start;
  double frequency = 0;

  std::complex<double> at(double t) const { return start * std::polar(1.0, frequency * t); }
};

/// The rotation whose real and imaginary parts are one column of each table, to float32's rounding.
std::optional<Rotation> fit_rotation(const Tensor& cosines, const Tensor& sines, Index column) {
  constexpr double kRounding = 0x1p-21;
  const Index frames = cosines.shape()[0];
  const auto point = [&](Index t) {
    const Index at = t * cosines.shape()[1] + column;
    return std::complex(cosines.at(at), sines.at(at));
  };
  spend_work(static_cast<double>(frames) * 4 * cost::kFunction);
  Rotation rotation{point(0)};
  // Each frame corrects the frequency, which is by then good enough to tell how many turns it has made.
  for (Index t = 1; t < frames; ++t) {
    const auto time = static_cast<double>(t);
    rotation.frequency += std::arg(point(t) * std::conj(rotation.at(time))) / time;
  }
  for (Index t = 1; t < frames; ++t) {
    const auto time = static_cast<double>(t);
    // The model rounded the angle too, and that error grows with the angle.
    const double slack = kRounding * std::abs(rotation.start) * (1 + std::abs(rotation.frequency) * time);
    if (!(std::abs(point(t) - rotation.at(time)) <= slack)) return std::nullopt;
  }
  return rotation;
}

/// Continues both tables for ever, if each pair of their columns is a rotation.
bool continue_as_rotation(StoredTable& cosines, StoredTable& sines) {
  // Any two points on a circle are a rotation, so a short table shows nothing.
  constexpr Index kFewestFrames = 4;
  if (cosines.rows().shape()[0] < kFewestFrames) return false;
  Formulas real;
  Formulas imaginary;
  for (Index column = 0; column < cosines.rows().shape()[1]; ++column) {
    const std::optional<Rotation> rotation = fit_rotation(cosines.rows(), sines.rows(), column);
    if (!rotation) return false;
    const Formula angle = cosines.frame() * rotation->frequency + std::arg(rotation->start);
    real.push_back(apply(Unary{Unary::Kind::Cos}, angle) * std::abs(rotation->start));
    imaginary.push_back(apply(Unary{Unary::Kind::Sin}, angle) * std::abs(rotation->start));
  }
  cosines.compute(real);
  sines.compute(imaginary);
  return true;
}

/// Whether some row differs from the first.
bool varies_by_row(const Tensor& rows) {
  const std::vector<double> numbers = rows.to_vector();
  return !std::equal(numbers.begin() + rows.shape()[1], numbers.end(), numbers.begin());
}

}  // namespace

NodeId Builder::add_stored_table(const Tensor& rows, const FrameType& type, const Length& length) {
  const auto table = std::make_shared<StoredTable>(rows, type, length);
  // Every layer of a transformer reads the same tables.
  for (const auto& [node, earlier] : stored_tables_) {
    spend_work(cost::kLookUp);
    if (earlier->is_like(*table) && earlier->rows().to_vector() == rows.to_vector()) return node;
  }
  for (const auto& [node, earlier] : stored_tables_) {
    if (earlier->is_like(*table) && continue_as_rotation(*earlier, *table)) break;
  }
  const NodeId node = add(table, {counter_of(length)});
  stored_tables_.emplace(node, table);
  return node;
}

Value read_by_frame(const Value& x, const Value& partner) {
  Builder& builder = *x.builder;
  const ClipTerms& clip = builder.clip();
  if (!clip.fixed_length || clip.in_window || builder.is_tracing() || !partner.time || !x.is_constant())
    return x;
  const TimeAxis& time = *partner.time;
  const Index frames = x.shape[time.axis];
  // One number a frame is a fade or a mask, which belongs to a window and is no table of positions.
  const bool is_table = frames > 1 && x.size() > frames && partner.shape[time.axis] == 1 &&
                        frames == time.length.frames_at(*clip.fixed_length);
  if (!is_table) return x;
  const Tensor rows = move_axis(x, time.axis, 0).tensor().reshaped({frames, x.size() / frames});
  if (!varies_by_row(rows)) return x;
  Shape shape = x.shape;
  shape[time.axis] = 1;
  const NodeId node = builder.add_stored_table(rows, {shape, builder.storage(x.element)}, time.length);
  return builder.wrap(node, x.element, shape, time);
}

}  // namespace pl::lowering
