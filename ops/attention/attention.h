#pragma once

#include <optional>

#include "pulse/plan/streamable.h"

// Attention over a band of frames. It is two nodes. `cache` packs each frame's keys and values into one, and
// its delay line is the layer's cache. `attention` reads that line in place, so nothing is copied or shifted
// as the band moves on.

namespace pl {

/// The frames that a query sees: those of its own chunk, `before` more before it, and `after` more after it.
/// Frames beyond the ends of the clip are not there, and get no weight.
///
///     band                                  query 5 sees   query 7 sees
///     {.before = 3}                         2 ... 5        4 ... 7
///     {.before = 2, .after = 1}             3 ... 6        5 ... 8
///     {.before = 4, .chunk = 4}             0 ... 7        0 ... 7
struct Band {
  Frames before = 0;
  Frames after = 0;
  Frames chunk = 1;

  constexpr Frames first(Frames t) const { return t - t % chunk - before; }
  constexpr Frames end(Frames t) const { return t - t % chunk + chunk + after; }
  /// Whether a query sees frames after its own.
  constexpr bool waits() const { return after > 0 || chunk > 1; }
  /// The most keys that one query sees.
  constexpr Frames keys() const { return before + chunk + after; }

  /// A bias is listed by distance, key minus query, from `-farthest_back()` up. There are `distances()`.
  constexpr Frames farthest_back() const { return before + chunk - 1; }
  constexpr Frames distances() const { return keys() + chunk - 1; }
};

/// For each head, softmax(capped(scale x query . key) + bias) weighs the values.
struct AttentionParams {
  /// Each of the `key_heads` has keys and values, and serves a run of the `heads`.
  Index heads = 1;
  Index key_heads = 1;
  /// The numbers in one head's query or key, and in its value.
  Index depth = 1;
  Index value_depth = 1;
  Band band;
  double scale = 1;
  /// With this, a score s becomes cap x tanh(s / cap).
  std::optional<double> cap;
  /// Whether the bias that is an input is added before the cap.
  bool caps_varying_bias = false;
  /// [period, heads or 1, distances]. Query t adds row t mod period. Minus infinity is a hole in the band.
  std::optional<Tensor> bias;
};

/// Inputs: the cache, the queries [heads, depth], and optionally a further bias [heads, distances] that
/// changes with the query. The result is [heads, value_depth].
class Attention final : public Streamable {
 public:
  explicit Attention(AttentionParams params) : params_(std::move(params)) {}
  const AttentionParams& params() const { return params_; }

  std::string_view name() const override { return "attention"; }
  FrameType infer(std::span<const FrameType> inputs) const override;
  TimeRule time_rule() const override;
  Tensor evaluate(const Clips& clips) const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;
  double macs(std::span<const FrameType> inputs, const FrameType& output) const override;

 private:
  AttentionParams params_;
};

inline OpPtr make_attention(AttentionParams params) { return std::make_shared<Attention>(std::move(params)); }

/// Inputs: keys and values. The result is a frame of the one and then of the other.
OpPtr make_cache();

/// Passes its input on. Saved state holds the frames that its readers have yet to use, so a restore need not
/// compute them again.
OpPtr make_saved();

}  // namespace pl
