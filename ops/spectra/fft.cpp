#include "ops/spectra/fft.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"
#include "engine/gradient.h"
#include "engine/limits.h"
#include "ops/kernels/real_fft.h"
#include "ops/spectra/plain_fft.h"

namespace pl {
namespace {

enum class Direction { Forward, Inverse };

template <class T>
class FftStep final : public Step {
 public:
  FftStep(Direction direction, Index size, const StepContext& context)
      : direction_(direction),
        fft_(size),
        samples_(direction == Direction::Forward ? context.inputs[0].shape.back() : size),
        rows_((direction == Direction::Forward ? context.inputs[0] : context.output).size() / samples_) {}

  void run(const Call& call) const noexcept override {
    const T* input = call.in<T>(0, call.first);
    T* work = reinterpret_cast<T*>(call.work);
    const Index pairs = 2 * fft_.bins();
    for (Index row = 0; row < call.count * rows_; ++row) {
      if (direction_ == Direction::Forward) {
        forward(input + row * samples_, call.out<T>() + row * pairs, work);
      } else {
        inverse(input + row * pairs, call.out<T>() + row * samples_, work);
      }
    }
  }
  Index work_bytes(Index /*streams*/) const override {
    return (fft_.work_size() + fft_.spectrum_size() + fft_.size()) * Index{sizeof(T)};
  }

 private:
  void forward(const T* samples, T* pairs, T* work) const {
    T* spectrum = work + fft_.work_size();
    if (samples_ < fft_.size()) {
      T* padded = spectrum + fft_.spectrum_size();
      std::fill(std::copy_n(samples, samples_, padded), padded + fft_.size(), T{0});
      samples = padded;
    }
    fft_.forward(samples, spectrum, work);
    fft_.interleave(spectrum, pairs);
  }

  void inverse(const T* pairs, T* samples, T* work) const {
    T* spectrum = work + fft_.work_size();
    const Split<T> bins = fft_.parts(spectrum);
    const T scale = 1 / static_cast<T>(fft_.size());
    for (Index k = 0; k < fft_.bins(); ++k) {
      bins.re[k] = pairs[2 * k] * scale;
      bins.im[k] = pairs[2 * k + 1] * scale;
    }
    fft_.inverse(spectrum, samples, work);
  }

  Direction direction_;
  RealFft<T> fft_;
  Index samples_;
  Index rows_;
};

class Fft final : public Streamable, public Differentiable {
 public:
  Fft(Direction direction, Index size) : direction_(direction), size_(size), bins_(size / 2 + 1) {
    constexpr Index kLargest = 1 << 22;
    if (size < 1 || size > kLargest) {
      throw Error(fmt::format("the transform's size is {}", size), fmt::format("use 1 to {}", kLargest));
    }
  }

  std::string_view name() const override { return direction_ == Direction::Forward ? "fft" : "inverse_fft"; }

  FrameType infer(std::span<const FrameType> inputs) const override {
    FrameType type = inputs[0];
    Shape& shape = type.shape;
    if (direction_ == Direction::Forward) {
      if (shape.empty() || shape.back() < 1 || shape.back() > size_) {
        throw Error(fmt::format("frames of {} do not fit a transform of {}", to_string(shape), size_),
                    "use a size no less than their last axis");
      }
      shape.back() = bins_;
      shape.push_back(2);
      return type;
    }
    if (shape.size() < 2 || shape.back() != 2 || shape[shape.size() - 2] != bins_) {
      throw Error(fmt::format("a size of {} takes spectra of [{}, 2], but its input's frames are {}", size_,
                              bins_, to_string(shape)),
                  "use the size of the 'stft' before it, and keep the real and imaginary parts last");
    }
    shape.pop_back();
    shape.back() = size_;
    return type;
  }

  Tensor evaluate(const Clips& clips) const override {
    // The plain transform is quadratic in the size's large prime factors.
    Index rough = size_;
    for (const Index factor : {2, 3, 5}) {
      while (rough % factor == 0) rough /= factor;
    }
    spend_work(static_cast<double>(clips.output.size()) * (static_cast<double>(rough) + std::log2(size_)) *
               cost::kMultiplyAdd);
    const std::vector<double> input = clips.inputs[0].to_vector();
    const Index row_size = direction_ == Direction::Forward ? clips.inputs[0].shape().back() : 2 * bins_;
    std::vector<double> output;
    for (auto row = input.begin(); row != input.end(); row += row_size) {
      if (direction_ == Direction::Forward) {
        for (const auto& bin : plain_fft({row, row + row_size}, size_)) {
          output.insert(output.end(), {bin.real(), bin.imag()});
        }
      } else {
        Spectrum spectrum;
        for (Index k = 0; k < bins_; ++k) spectrum.emplace_back(row[2 * k], row[2 * k + 1]);
        for (const double sample : plain_inverse_fft(spectrum, size_)) output.push_back(sample);
      }
    }
    return {concatenated({clips.batch, clips.length(0)}, clips.output.shape), output, clips.output.dtype};
  }

  double macs(std::span<const FrameType> inputs, const FrameType& output) const override {
    const Index rows = (direction_ == Direction::Forward ? output : inputs[0]).size() / (2 * bins_);
    return static_cast<double>(rows * size_) * std::log2(size_);
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<FftStep>(context.output.dtype, direction_, size_, context);
  }

  /// Each direction's adjoint is the other, but for a scale, and for the bins that also stand for their
  /// mirror images.
  Backward make_backward(const BackwardContext& context) const override {
    const bool is_forward = direction_ == Direction::Forward;
    const Index samples = (is_forward ? context.inputs[0] : context.output).shape.back();
    const Index rows = (is_forward ? context.inputs[0] : context.output).size() / samples;
    const auto pass = [=, size = size_, bins = bins_]<class T>(T, const BackwardCall& call) {
      const auto scale = [&](Index k) {
        return (k == 0 || 2 * k == size ? 1 : 2) / static_cast<double>(size);
      };
      const T* dy = call.out_gradient<T>(call.first);
      T* dx = call.in_gradient<T>(0, call.first);
      for (Index row = 0; row < call.count * rows; ++row) {
        if (is_forward) {
          Spectrum spectrum(bins);
          for (Index k = 0; k < bins; ++k, dy += 2) spectrum[k] = {dy[0] / scale(k), dy[1] / scale(k)};
          const std::vector<double> signal = plain_inverse_fft(spectrum, size);
          for (Index i = 0; i < samples; ++i) *dx++ += static_cast<T>(signal[i]);
        } else {
          const Spectrum spectrum = plain_fft({dy, dy + samples}, size);
          dy += samples;
          for (Index k = 0; k < bins; ++k) {
            *dx++ += static_cast<T>(spectrum[k].real() * scale(k));
            *dx++ += static_cast<T>(spectrum[k].imag() * scale(k));
          }
        }
      }
    };
    return {typed_pass(context.output.dtype, pass)};
  }

 private:
  Direction direction_;
  Index size_;
  Index bins_;
};

}  // namespace

OpPtr make_real_fft(Index size) { return std::make_shared<Fft>(Direction::Forward, size); }
OpPtr make_inverse_real_fft(Index size) { return std::make_shared<Fft>(Direction::Inverse, size); }

}  // namespace pl
