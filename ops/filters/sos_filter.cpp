#include "ops/filters/sos_filter.h"

#include <algorithm>
#include <cmath>

#include "ops/kernels/recurrences/cascade.h"
#include "ops/spec/recurrence.h"

namespace pl {
namespace {

/// Sets one channel's state to what a constant `x` would have left.
void settle(std::span<const Section> sections, double* z, double x) {
  for (const Section& s : sections) {
    const double y = x * (s.b0 + s.b1 + s.b2) / (1 + s.a1 + s.a2);
    *z++ = y - s.b0 * x;
    *z++ = s.b2 * x - s.a2 * y;
    x = y;
  }
}

template <class T>
class SosStep final : public Step {
 public:
  SosStep(const std::vector<Section>& sections, bool starts_steady, Index channels)
      : cascade_(pack_cascade(sections, channels)), starts_steady_(starts_steady) {}

  void run(const Call& call) const noexcept override {
    const T* input = call.in<T>(0, call.first);
    auto* state = reinterpret_cast<double*>(call.state);
    if (call.first == 0 && starts_steady_) {
      for (Index i = 0; i < cascade_.channels; ++i)
        settle(cascade_.sections, state + i * cascade_.state_size(), finite_or_zero(input[i]));
    }
    // Faint state is flushed at fixed frames, so that the bits do not depend on the chunks.
    constexpr Frames kFlushPeriod = 256;
    for (Frames t = call.first, end = t + call.count; t < end;) {
      const Frames stop = kFlushesFaintNumbers ? std::min(end, round_up(t + 1, kFlushPeriod)) : end;
      const Index at = (t - call.first) * cascade_.channels;
      const Restarts restarts = kernel_(cascade_, input + at, call.out<T>() + at, stop - t, state,
                                        reinterpret_cast<double*>(call.work));
      for (Index i = 0; i < restarts.count; ++i) call.note_restart(t + restarts.first);
      t = stop;
      if (!kFlushesFaintNumbers || t % kFlushPeriod != 0) continue;
      for (Index z = 0; z < cascade_.channels * cascade_.state_size(); z += 2)
        flush_faint_state(state + z, 2);
    }
    flush_faint(call.out<T>(), call.count * cascade_.channels);
  }
  Index state_bytes() const override {
    return checked_product(cascade_.channels, cascade_.state_size() * Index{sizeof(double)});
  }
  Index work_bytes(Index /*streams*/) const override { return cascade_.work_bytes; }

 private:
  Cascade cascade_;
  CascadeKernel<T> kernel_ = cascade_kernel<T>();
  bool starts_steady_;
};

class SosFilter final : public Streamable {
 public:
  SosFilter(std::vector<Section> sections, bool starts_steady)
      : sections_(std::move(sections)), starts_steady_(starts_steady) {}

  std::string_view name() const override { return "iir"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  TimeRule time_rule() const override { return {.recurrent = true}; }
  double macs(std::span<const FrameType> /*inputs*/, const FrameType& output) const override {
    return 5 * static_cast<double>(std::ssize(sections_) * output.size());
  }

  Tensor evaluate(const Clips& clips) const override {
    const Index channels = clips.output.size(), state_size = 2 * std::ssize(sections_);
    Tensor state;
    return clips.for_each_frame(clips.length(0), [&]<class T>(Index clip, Frames t, T* output) {
      if (t == 0) state = Tensor({channels, state_size}, DType::Float64);
      for (Index i = 0; i < channels; ++i) {
        double* z = state.data<double>() + i * state_size;
        const double x = finite_or_zero(clips.frame<T>(0, clip, t)[i]);
        if (t == 0 && starts_steady_) settle(sections_, z, x);
        const double y = filter(z, x);
        if (!std::isfinite(y)) std::fill_n(z, state_size, 0.);
        output[i] = static_cast<T>(y);
      }
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<SosStep>(context.output.dtype, sections_, starts_steady_, context.output.size());
  }

 private:
  double filter(double* z, double x) const {
    for (const Section& s : sections_) {
      const double y = s.b0 * x + z[0];
      z[0] = s.b1 * x + z[1] - s.a1 * y;
      z[1] = s.b2 * x - s.a2 * y;
      x = y;
      z += 2;
    }
    return x;
  }

  std::vector<Section> sections_;
  bool starts_steady_;
};

}  // namespace

OpPtr make_sos_filter(std::vector<Section> sections, bool starts_steady) {
  return std::make_shared<SosFilter>(std::move(sections), starts_steady);
}

}  // namespace pl
