#include "ops/kernels/gradients.h"

#include <numeric>
#include <utility>

#include "ops/kernels/slopes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/gradients.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/products/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

template <class T>
HWY_INLINE bool runs_on(Rows<T> x, Index columns) {
  return x.row_stride == (x.repeats ? 0 : columns);
}

/// output[i] += dy[i] * factor(i), a vector at a time.
template <class D, class T, class Factor>
HWY_INLINE void add_scaled(D d, const T* dy, T* output, Index count, const Factor& factor) {
  generate(d, output, count, [&](Index i) HWY_ATTR {
    return hn::MulAdd(hn::LoadU(d, dy + i), factor(i), hn::LoadU(d, output + i));
  });
}

template <class T>
void add_products(Rows<T> x, Rows<T> y, T* output, Index output_stride, Index rows, Index columns) {
  const hn::ScalableTag<T> d;
  if (runs_on(x, columns) && runs_on(y, columns) && output_stride == columns)
    columns *= std::exchange(rows, 1);
  for (; rows > 0; --rows, x.data += x.row_stride, y.data += y.row_stride, output += output_stride) {
    if (y.repeats) {
      add_scaled(d, x.data, output, columns,
                 [factor = hn::Set(d, *y.data)](Index) HWY_ATTR { return factor; });
    } else {
      add_scaled(d, x.data, output, columns, [&](Index i) HWY_ATTR { return hn::LoadU(d, y.data + i); });
    }
  }
}

template <class D, class T>
HWY_INLINE void add_within(D d, hn::Vec<D> v, T* to, Index room) {
  store_within(d, hn::Add(v, hn::LoadU(d, to)), to, room);
}

template <int V, class D, class T>
HWY_INLINE void sum_columns(D d, Rows<T> x, Rows<T> y, T* output, Index rows, Index at, Index columns) {
  hn::Vec<D> sums[V];
  PULSELINE_UNROLL
  for (int v = 0; v < V; ++v) sums[v] = hn::Zero(d);
  for (; rows > 0; --rows, x.data += x.row_stride, y.data += y.row_stride) {
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) {
      const Index i = at + v * kLanes<D>;
      const auto factor = y.repeats ? hn::Set(d, *y.data) : hn::LoadU(d, y.data + i);
      sums[v] = hn::MulAdd(hn::LoadU(d, x.data + i), factor, sums[v]);
    }
  }
  PULSELINE_UNROLL
  for (int v = 0; v < V; ++v) add_within(d, sums[v], output + at + v * kLanes<D>, columns - at);
}

template <class T>
void sum_all_columns(Rows<T> x, Rows<T> y, T* output, Index rows, Index columns) {
  const hn::ScalableTag<T> d;
  constexpr Index kStep = kLanes<decltype(d)>;
  Index at = 0;
  for (; at + 4 * kStep <= columns; at += 4 * kStep) sum_columns<4>(d, x, y, output, rows, at, columns);
  for (; at < columns; at += kStep) sum_columns<1>(d, x, y, output, rows, at, columns);
}

template <class T>
void add_column_sums(Rows<T> x, Rows<T> y, T* output, Index rows, Index columns) {
  constexpr Index kWidth = 4 * kLanes<hn::ScalableTag<T>>;
  // Narrow rows that follow one another are summed several at a time, so that they fill the vectors.
  const Index together = kWidth / std::gcd(columns, kWidth);
  if (columns < kWidth && rows >= 4 * together && runs_on(x, columns) && runs_on(y, columns)) {
    T sums[kWidth * kWidth];
    std::fill_n(sums, together * columns, T{0});
    sum_all_columns<T>({x.data, x.row_stride * together}, {y.data, y.row_stride * together, y.repeats}, sums,
                       rows / together, together * columns);
    for (Index row = 0; row < together; ++row) {
      for (Index c = 0; c < columns; ++c) output[c] += sums[row * columns + c];
    }
    const Index done = rows - rows % together;
    x.data += done * x.row_stride;
    y.data += done * y.row_stride;
    rows -= done;
  }
  sum_all_columns(x, y, output, rows, columns);
}

/// R by V vectors of the output stay in registers while the rows go by.
template <int R, int V, class D, class T>
HWY_NOINLINE void add_outer_tile(Rows<T> x, Rows<T> y, T* output, Index output_stride, Index rows,
                                 Index room) {
  const D d;
  hn::Vec<D> sums[R][V];
  PULSELINE_UNROLL
  for (int r = 0; r < R; ++r) {
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) sums[r][v] = hn::Zero(d);
  }
  for (; rows > 0; --rows, x.data += x.row_stride, y.data += y.row_stride) {
    hn::Vec<D> right[V];
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) right[v] = hn::LoadU(d, y.data + v * kLanes<D>);
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) {
      const auto left = hn::Set(d, x.data[r]);
      PULSELINE_UNROLL
      for (int v = 0; v < V; ++v) sums[r][v] = add_product(sums[r][v], left, right[v]);
    }
  }
  // The sums leave through memory, which keeps the code for a ragged edge out of every tile.
  T tile[R][V * kLanes<D>];
  PULSELINE_UNROLL
  for (int r = 0; r < R; ++r) {
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) hn::StoreU(sums[r][v], d, tile[r] + v * kLanes<D>);
  }
  add_products<T>({tile[0], V * kLanes<D>}, GradientKernels<T>::ones(), output, output_stride, R,
                  std::min(room, V * kLanes<D>));
}

template <class T>
void add_outer_products(Rows<T> x, Rows<T> y, T* output, Index output_stride, Index rows, Index height,
                        Index width) {
  using D = hn::ScalableTag<T>;
  for (Index at = 0; at < width;) {
    const auto panel = [&]<int R, int V>() HWY_ATTR {
      cover_rows<R>(0, height, [&](auto tall, Index from, Index to) HWY_ATTR {
        for (; from < to; from += tall) {
          add_outer_tile<decltype(tall)::value, V, D, T>(
              {x.data + from, x.row_stride}, {y.data + at, y.row_stride}, output + from * output_stride + at,
              output_stride, rows, width - at);
        }
      });
      return V * kLanes<D>;
    };
    const Index vectors = ceil_div(width - at, kLanes<D>);
    if (vectors >= 8 && height == 1) {
      at += panel.template operator()<1, 8>();
    } else if (vectors >= 4 && height <= 2) {
      at += panel.template operator()<2, 4>();
    } else if (vectors >= 2) {
      at += panel.template operator()<6, 2>();
    } else {
      at += panel.template operator()<8, 1>();
    }
  }
}

template <class T>
void add_slopes(const Unary& function, const T* at, const T* dy, T* dx, Index count) {
  using Kind = Unary::Kind;
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  const V one = splat(d, 1);
  const auto by = [&](const auto& slope) HWY_ATTR {
    add_scaled(d, dy, dx, count, [&](Index i) HWY_ATTR { return slope(hn::LoadU(d, at + i)); });
  };
  switch (function.kind) {
    case Kind::Tanh: return by([&](V y) HWY_ATTR { return hn::NegMulAdd(y, y, one); });
    case Kind::Sigmoid: return by([&](V y) HWY_ATTR { return hn::NegMulAdd(y, y, y); });
    case Kind::Exp: return by([&](V y) HWY_ATTR { return y; });
    case Kind::Square: return by([&](V x) HWY_ATTR { return hn::Add(x, x); });
    case Kind::Relu: return by([&](V y) HWY_ATTR { return hn::IfThenElseZero(hn::Gt(y, hn::Zero(d)), one); });
    case Kind::LeakyRelu:
      return by([&, below = splat(d, function.a)](V x)
                    HWY_ATTR { return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), below, one); });
    case Kind::Silu:
      return by([&](V x) HWY_ATTR {
        const V gate = unary<Kind::Sigmoid>(d, x);
        return hn::MulAdd(x, hn::NegMulAdd(gate, gate, gate), gate);
      });
    default:
      for (Index i = 0; i < count; ++i) dx[i] += dy[i] * static_cast<T>(slope_of(function, at[i]));
  }
}

template <class T>
GradientKernels<T> find_gradient_kernels() {
  return {&add_products<T>, &add_column_sums<T>, &add_outer_products<T>, &add_slopes<T>};
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
GradientKernels<T> gradient_kernels() {
  return PULSELINE_DISPATCH(find_gradient_kernels<T>)();
}

template GradientKernels<float> gradient_kernels();
template GradientKernels<double> gradient_kernels();

}  // namespace pl
#endif
