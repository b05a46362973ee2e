#pragma once

#include <array>

#include "pulse/plan/streamable.h"

namespace pl {

/// A recurrent op that takes whole frames, of up to three inputs of one precision. `Derived` has
///
///     Index state_bytes() const;
///     template <class T>
///     bool next(const Operands<T>& inputs, T* output, std::byte* state, Frames t) const noexcept;
///
/// which serves whole clips and streams alike. The state starts as zeros, and its layout is in users' files.
/// `next` returns false if the state was no longer finite, and it has started again. If the state holds
/// positions, `Derived` checks saved ones in `accepts`. For one input and each element by itself,
/// `Recurrence` is simpler.
template <class Derived>
class StatefulOp : public Streamable {
 public:
  /// One frame of each input.
  template <class T>
  using Operands = std::array<const T*, 3>;

  bool accepts(const std::byte* /*saved*/) const { return true; }

  TimeRule time_rule() const final { return {.recurrent = true}; }

  Tensor evaluate(const Clips& clips) const final {
    Buffer state;
    return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
      if (t == 0) state = Buffer(self().state_bytes());
      Operands<T> operands{};
      for (Index i = 0; i < std::ssize(clips.inputs); ++i) operands[i] = clips.frame<T>(i, clip, t);
      self().next(operands, output, state.data(), t);
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const final {
    return make_typed_step<StatefulStep>(context.output.dtype, self(), context);
  }

 private:
  template <class T>
  class StatefulStep final : public Step {
   public:
    StatefulStep(Derived op, const StepContext& context)
        : op_(std::move(op)), inputs_(std::ssize(context.inputs)), size_(context.output.size()) {
      for (Index i = 0; i < inputs_; ++i) strides_[i] = context.frame_stride(i);
    }

    void run(const Call& call) const noexcept override {
      Operands<T> operands{};
      for (Index i = 0; i < inputs_; ++i) operands[i] = call.in<T>(i, call.first);
      for (Frames t = 0; t < call.count; ++t) {
        if (!op_.next(operands, call.out<T>() + t * size_, call.state, call.first + t))
          call.note_restart(call.first + t);
        for (Index i = 0; i < inputs_; ++i) operands[i] += strides_[i];
      }
    }
    Index state_bytes() const override { return op_.state_bytes(); }
    bool accepts(const std::byte* saved) const override { return op_.accepts(saved); }

   private:
    Derived op_;
    Index inputs_;
    Index size_;
    std::array<Index, 3> strides_{};
  };

  const Derived& self() const { return static_cast<const Derived&>(*this); }
};

}  // namespace pl
