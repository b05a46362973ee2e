#include <cmath>
#include <numbers>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "ops/shape/rearrange.h"
#include "ops/spectra/fft.h"

namespace pl::onnx {
namespace {

/// The whole spectrum [..., size, 2] of real signals [..., n, 1], or its first half.
Value real_spectrum(const Value& x, Index size, bool one_sided) {
  Builder& builder = *x.builder;
  const Index axis = x.rank() - 2;
  Shape shape = x.shape;
  shape[axis] = size / 2 + 1;
  shape.back() = 2;
  const NodeId frames = builder.stored(squeeze(part(x, axis, 0, std::min(size, x.shape[axis])), {axis + 1}));
  Value half = builder.wrap(builder.add(make_real_fft(size), {frames}), x.element, shape, x.time);
  if (one_sided) return half;
  // The upper bins are the conjugates of the lower ones.
  Shape bins;
  std::vector<double> signs;
  for (Index bin = 0; bin < size; ++bin) {
    bins.push_back(std::min(bin, size - bin));
    signs.insert(signs.end(), {1, bin == bins.back() ? 1. : -1.});
  }
  return take(half, axis, bins) * builder.constant(Tensor({size, 2}, signs), x.element);
}

Value conjugate(const Value& x) {
  return x * x.builder->constant(Tensor({2}, std::vector{1., -1.}), x.element);
}

void check_transform(const Value& x, Index size) {
  const Index last = x.rank() - 1;
  require(size > 0 && size < INT32_MAX && (x.shape[last] == 1 || x.shape[last] == 2),
          "its length is out of range, or its input is neither real nor complex");
  if (x.has_time_on(last) || x.has_time_on(last - 1)) refuse_streaming("it transforms the whole clip");
}

/// The real signals [..., size, 1] whose spectra begin with the bins [..., n, 1 or 2].
Value real_signal(Value x, Index size) {
  check_transform(x, size);
  Builder& builder = *x.builder;
  const Index axis = x.rank() - 2;
  for (const auto& [padded, wanted] : {std::pair(axis, size / 2 + 1), std::pair(axis + 1, Index{2})}) {
    x = pad(x, padded, 0, static_cast<double>(wanted - x.shape[padded]), PadMode::Constant,
            builder.scalar(0, x.element));
  }
  Shape shape = x.shape;
  shape[axis] = size;
  shape.back() = 1;
  return builder.wrap(builder.add(make_inverse_real_fft(size), {builder.stored(x)}), x.element, shape,
                      x.time);
}

/// The DFT of [..., n, 1 or 2] along its last axis but one.
Value spectrum(const Value& x, Index size, bool one_sided) {
  check_transform(x, size);
  const Index last = x.rank() - 1;
  Value of_real = real_spectrum(part(x, last, 0, 1), size, one_sided);
  if (x.shape[last] == 1) return of_real;
  const Value times_i =
      take(conjugate(real_spectrum(part(x, last, 1, 2), size, one_sided)), last, Shape{1, 0});
  return of_real + times_i;
}

Results dft(const Operands& in) {
  require(in[0].rank() >= 2, "its input has no axis to transform");
  const Index axis = in[0].axis(in.opset < 20 ? in.integer("axis", 1) : in.has(2) ? in[2].integer() : -2);
  const Index inner = in[0].rank() - 2;
  require(axis <= inner, "it transforms the axis of real and imaginary parts");
  Value x = move_axis(in[0], axis, inner);
  const bool from_half = in.flag("inverse") && in.flag("onesided");
  const Index size = in.has(1) ? in[1].integer() : from_half ? 2 * (x.shape[inner] - 1) : x.shape[inner];
  if (!in.flag("inverse")) return move_axis(spectrum(x, size, in.flag("onesided")), inner, axis);

  if (from_half) return move_axis(real_signal(x, size), inner, axis);
  x = conjugate(spectrum(x.shape.back() == 2 ? conjugate(x) : x, size, false)) / static_cast<double>(size);
  return move_axis(x, inner, axis);
}

Results stft(const Operands& in) {
  const Value signal = in[0].rank() == 2 ? unsqueeze(in[0], {2}) : in[0];
  require(signal.rank() == 3 && (in.has(2) || in.has(3)),
          "its signal has the wrong rank, or it has neither window nor length");
  const Index size = in.has(3) ? in[3].integer() : in[2].size();
  const Index hop = in[1].integer();
  require(size > 0 && hop > 0 && std::max(size, hop) < INT32_MAX, "its length or step is out of range");
  const Value frames = unfold(signal, 1, {.taps = size, .stride = hop});
  return spectrum(in.has(2) ? frames * reshape_frames(in[2], {size, 1}, {}) : frames, size,
                  in.flag("onesided", true));
}

/// a0 - a1 cos(x) + a2 cos(2x)
Results cosine_window(const Operands& in, double a0, double a1, double a2) {
  const Index size = in[0].integer();
  const double step = 2 * std::numbers::pi / static_cast<double>(in.flag("periodic", true) ? size : size - 1);
  const Value x = in.builder.constant(positions({size}), Element::Double) * step;
  const Value window = apply(Unary::Kind::Cos, x * 2) * a2 - apply(Unary::Kind::Cos, x) * a1 + a0;
  return cast(window, element_of(in.integer("output_datatype", 1)));
}

}  // namespace

void add_spectra(OperatorTable& table) {
  table["STFT"] = {kSlidingWindow, stft};
  table["DFT"] = {kNeedsWindow, dft};
  table["HannWindow"] = {kWhileLoading, [](const Operands& in) { return cosine_window(in, 0.5, 0.5, 0); }};
  table["HammingWindow"] = {kWhileLoading, [](const Operands& in) {
                              return in.opset < 29 ? cosine_window(in, 25. / 46, 21. / 46, 0)
                                                   : cosine_window(in, in.number("alpha", 0.54),
                                                                   in.number("beta", 0.46), 0);
                            }};
  table["BlackmanWindow"] = {kWhileLoading,
                             [](const Operands& in) { return cosine_window(in, 0.42, 0.5, 0.08); }};
}

}  // namespace pl::onnx
