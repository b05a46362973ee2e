// A filter whose design changes while it runs.
//
// A direct form's state holds products of the old coefficients, so new ones make it jump, and quick changes
// can make it blow up. Each section therefore runs as a state-variable filter: two trapezoidal integrators,
// whose state is the signal itself, and which is stable for any positive tuning and damping, however they
// move. While they stand still it has the direct form's response. After a change the coefficients glide to
// their new values, since even a pure gain clicks if it steps.

#include "ops/filters/live_filter.h"

#include <algorithm>
#include <cmath>

#include "ops/spec/recurrence.h"
#include "ops/spec/settings.h"
#include "ops/spec/signal_attributes.h"
#include "ops/spec/stateful_op.h"
#include "pulse/run/faint.h"

namespace pl {
namespace {

struct StateVariableSection : AnalogueSection {
  bool is_stable() const {
    return tuning > 0 && damping > 0 && std::isfinite(tuning + damping + low + band + high);
  }

  /// Leaves the share `left` of the way to `target`.
  void glide(const StateVariableSection& target, double left) {
    using Self = AnalogueSection;
    for (double Self::*part : {&Self::tuning, &Self::damping, &Self::low, &Self::band, &Self::high})
      this->*part = target.*part + (this->*part - target.*part) * left;
  }

  double operator()(double x, double* integrators) const {
    const double highpass =
        (x - (damping + tuning) * integrators[0] - integrators[1]) * (1 / (1 + tuning * (tuning + damping)));
    const double bandpass = tuning * highpass + integrators[0];
    const double lowpass = tuning * bandpass + integrators[1];
    integrators[0] = tuning * highpass + bandpass;
    integrators[1] = tuning * bandpass + lowpass;
    return low * lowpass + band * bandpass + high * highpass;
  }
};

/// Its inputs are the signal and its settings. Its state is a `Control`, then each section's target and
/// present coefficients, then [channels][sections][2] integrators.
class LiveFilter final : public StatefulOp<LiveFilter> {
 public:
  LiveFilter(const IirDesign& design, double rate, double glide_frames, bool starts_steady, Index channels)
      : design_(design),
        rate_(rate),
        left_after_a_frame_(glide_frames == 0 ? 0 : std::exp(-1 / glide_frames)),
        starts_steady_(starts_steady),
        channels_(channels),
        sections_(std::ssize(design.sections())) {}

  std::string_view name() const override { return "live_iir"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  double macs(std::span<const FrameType> /*inputs*/, const FrameType& /*output*/) const override {
    return 9 * static_cast<double>(sections_ * channels_);
  }
  Index state_bytes() const {
    return Index{sizeof(Control)} + checked_product(2 * sections_, Index{sizeof(StateVariableSection)} +
                                                                       channels_ * Index{sizeof(double)});
  }

  template <class T>
  bool next(const Operands<T>& inputs, T* output, std::byte* state, Frames t) const noexcept {
    auto& control = *reinterpret_cast<Control*>(state);
    auto* targets = reinterpret_cast<StateVariableSection*>(state + sizeof(Control));
    StateVariableSection* sections = targets + sections_;
    if (take_settings(inputs[1], control.settings, t)) redesign(control, targets);
    if (control.way_left > 0) {
      constexpr double kArrived = 1e-12;
      const double left = t == 0 || control.way_left < kArrived ? 0 : left_after_a_frame_;
      for (Index i = 0; i < sections_; ++i) sections[i].glide(targets[i], left);
      control.way_left *= left;
    }
    bool is_finite = true;
    auto* integrators = reinterpret_cast<double*>(sections + sections_);
    for (Index channel = 0; channel < channels_; ++channel, integrators += 2 * sections_) {
      double x = finite_or_zero(inputs[0][channel]);
      for (Index i = 0; i < sections_; ++i) {
        if (t == 0 && starts_steady_) integrators[2 * i + 1] = x;
        x = sections[i](x, integrators + 2 * i);
        flush_faint_state(integrators + 2 * i, 2);
      }
      output[channel] = unless_faint(static_cast<T>(x));
      if (std::isfinite(x)) continue;
      std::fill_n(integrators, 2 * sections_, 0.);
      is_finite = false;
    }
    return is_finite;
  }

 private:
  struct Control {
    /// The lower and upper frequency in Hz, q and the gain.
    std::array<double, 4> settings;
    /// The share of the last change that the coefficients have yet to make.
    double way_left;
  };

  /// A parameter can be set to anything, so each is held to what gives a filter.
  void redesign(Control& control, StateVariableSection* targets) const noexcept {
    constexpr double kLowest = 1e-6, kHighest = 0.4999, kNarrowestBand = 1.0001;
    const auto [low, high, q, gain] = control.settings;
    IirDesign design = design_;
    design.band.low = held_within(std::min(low, high) / rate_, kLowest, kHighest);
    design.band.high = held_within(std::max(low, high) / rate_, design.band.low * kNarrowestBand, 0.49999);
    const bool is_notch = design.family == IirDesign::Family::Notch;
    design.q = held_within(q, is_notch ? design.band.low / kHighest : 1e-3, 1e5);
    design.gain = held_within(gain, -120, 120);
    IirDesign::Room room;
    for (const Section& section : design.sections(room)) {
      // Where rounding leaves a pole on the unit circle, the section stays as it was.
      if (const StateVariableSection target{to_analogue(section)}; target.is_stable()) *targets = target;
      ++targets;
    }
    control.way_left = 1;
  }

  IirDesign design_;
  double rate_;
  double left_after_a_frame_;
  bool starts_steady_;
  Index channels_;
  Index sections_;
};

}  // namespace

NodeId add_live_filter(const NodeRequest& request, const IirDesign& design, bool starts_steady) {
  const auto& edges = request.get<std::vector<double>>("frequency");
  const NodeId settings = add_settings_frame(request, {{"frequency", edges.front()},
                                                       {"frequency", edges.back(), std::ssize(edges) - 1},
                                                       {"q", design.q},
                                                       {"gain", design.gain}});
  const double rate = input_rate(request);
  return request.add(std::make_shared<LiveFilter>(design, rate, request.get<double>("glide") * rate,
                                                  starts_steady, element_count(request.input_shape())),
                     {request.inputs[0], settings});
}

}  // namespace pl
