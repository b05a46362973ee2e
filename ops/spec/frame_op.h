#pragma once

#include <array>

#include "pulse/plan/streamable.h"

namespace pl {

/// A framewise op too simple or too rare to want two forms. `Derived` has
///
///     template <class T> void apply(const Operands& inputs, T* output, std::byte* work) const noexcept;
///
/// for one frame, which serves whole clips and streams alike. It may hide `work_bytes`.
template <class Derived>
class FrameOp : public Streamable {
 public:
  /// One frame of each input.
  struct Operands {
    template <class T>
    const T* get(Index input) const {
      return reinterpret_cast<const T*>(frames[input]);
    }
    std::array<const std::byte*, 3> frames;
  };

  Index work_bytes() const { return 0; }

  Tensor evaluate(const Clips& clips) const final {
    const Buffer work(self().work_bytes());
    return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
      Operands operands{};
      for (Index i = 0; i < std::ssize(clips.inputs); ++i) {
        with_type(clips.inputs[i].dtype(), [&]<class U>(U) {
          operands.frames[i] = reinterpret_cast<const std::byte*>(clips.frame<U>(i, clip, t));
        });
      }
      self().apply(operands, output, work.data());
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const final {
    return make_typed_step<FrameStep>(context.output.dtype, self(), context);
  }

 private:
  template <class T>
  class FrameStep final : public Step {
   public:
    FrameStep(Derived op, const StepContext& context)
        : op_(std::move(op)), inputs_(std::ssize(context.inputs)), size_(context.output.size()) {}

    void run(const Call& call) const noexcept override {
      for (Frames t = 0; t < call.count; ++t) {
        Operands operands{};
        for (Index i = 0; i < inputs_; ++i) operands.frames[i] = call.in<std::byte>(i, call.first + t);
        op_.apply(operands, call.out<T>() + t * size_, call.work);
      }
    }
    Index work_bytes(Index /*streams*/) const override { return op_.work_bytes(); }

   private:
    Derived op_;
    Index inputs_;
    Index size_;
  };

  const Derived& self() const { return static_cast<const Derived&>(*this); }
};

}  // namespace pl
