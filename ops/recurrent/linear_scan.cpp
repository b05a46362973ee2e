#include "ops/recurrent/linear_scan.h"

#include <algorithm>
#include <array>

#include "ops/math/reduce.h"

namespace pl {
namespace {

template <class T>
class LinearScanStep final : public Step {
 public:
  LinearScanStep(LinearForm form, const ScanParams& params, const LinearScan::Partners& partners,
                 const StepContext& context)
      : kernel_(linear_kernel<T>(form)),
        params_(params),
        size_(context.inputs[kInitialState].size()),
        output_size_(context.output.size()),
        coefficients_(std::ssize(context.inputs) - kFirstScanned),
        partners_(partners.begin(), partners.end()) {
    partners_.resize(round_up(std::ssize(partners), kAlignment));
    for (Index i = 0; i < coefficients_; ++i) strides_[i] = context.frame_stride(kFirstScanned + i);
  }

  void run(const Call& call) const noexcept override {
    const ScanState<T> state(params_, size_, call.state);
    const Frames end = call.first + call.count;
    for (Frames t = call.first; t < end;) {
      const auto coefficient = [&](Index i) {
        using Coefficient = typename LinearRun<T>::Coefficient;
        return i < coefficients_ ? Coefficient{call.in<T>(kFirstScanned + i, t), strides_[i]} : Coefficient{};
      };
      const T* before = state.before(t, call.in<T>(kInitialState, t));
      T* output = call.out<T>() + (t - call.first) * output_size_;
      const Frames most =
          params_.period > 0 ? std::min(end - t, params_.period - t % params_.period) : end - t;
      const Frames frames = kernel_({size_, coefficient(0), coefficient(1), coefficient(2), partners_.data(),
                                     before, output, output_size_},
                                    most);
      for (Frames i = 0; params_.emits_previous && i < frames; ++i)
        std::copy_n(i == 0 ? before : output + (i - 1) * output_size_, size_,
                    output + i * output_size_ + size_);
      t += frames;
      if (!state.keep(output + (frames - 1) * output_size_, call.in<T>(kInitialState, t - 1)))
        call.note_restart(t - 1);
    }
  }

  Index state_bytes() const override { return ScanState<T>::bytes(size_); }
  Index saved_bytes() const override { return ScanState<T>::saved_bytes(params_, size_); }

 private:
  LinearKernel<T> kernel_;
  ScanParams params_;
  Index size_;
  Index output_size_;
  Index coefficients_;
  std::array<Index, 3> strides_{};
  CountedVector<typename LinearRun<T>::Partner> partners_;
};

}  // namespace

Tensor LinearScan::evaluate(const Clips& clips) const {
  const Index size = element_count(clips.frame_shape(kInitialState));
  return evaluate_scan(params_, clips, [&]<class T>(Index clip, Frames t, const T* h, T* next) {
    const T* a = clips.frame<T>(kFirstScanned, clip, t);
    const T* b = clips.frame<T>(kFirstScanned + 1, clip, t);
    for (Index i = 0; i < size; ++i) {
      next[i] = form_ == LinearForm::Log ? static_cast<T>(combine(Reduction::LogSumExp, a[i] + h[i], b[i]))
                                         : a[i] * h[i] + b[i];
      if (form_ == LinearForm::Change) next[i] += h[i];
      if (form_ == LinearForm::Coupled)
        next[i] += clips.frame<T>(kFirstScanned + 2, clip, t)[i] * h[partners_[i]];
    }
  });
}

std::unique_ptr<Step> LinearScan::make_step(const StepContext& context) const {
  return make_typed_step<LinearScanStep>(context.output.dtype, form_, params_, partners_, context);
}

}  // namespace pl
