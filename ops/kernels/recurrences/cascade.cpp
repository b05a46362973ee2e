// An IIR section needs its own last output, so time cannot be spread over a vector's lanes. Sections can, as
// a pipeline: in step t, stage s works on frame t - s, which stage s - 1 finished in the step before.
//
// Stage s lies in vector s % V, at place s / V, and a place is one lane for each channel of a group. With 6
// stages of 2 channels in V = 2 vectors of 8 lanes:
//
//     vector 0:  s0 s0  s2 s2  s4 s4  -  -
//     vector 1:  s1 s1  s3 s3  s5 s5  -  -
//
// Vector 1's input is then vector 0's last output as it stands. Vector 0's is vector 1's, rotated by one
// place: that brings the finished frame to the front, where it is stored and the next frame replaces it. So a
// step has one shuffle. With as many channels as lanes a vector is a single place, and the same code runs.
//
// The pipeline fills and drains within each block, with the stages that have no frame masked off. The state
// between calls is thus that of the plain loop, which does the same arithmetic and gives the same bits.

#include "ops/kernels/recurrences/cascade.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/recurrences/cascade.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

using Doubles = hn::ScalableTag<double>;
constexpr Index kWidth = kLanes<Doubles>;
/// Four vectors keep the multipliers busy while each waits for its own result.
constexpr Index kMostVectors = 4;
/// The frames in a block, which stays in the first cache from pass to pass.
constexpr Index kBlock = 192;
/// Fewer frames than this do not pay for moving the state into lanes and back.
constexpr Index kLeastBlock = 6;
/// A block, and room for the steps that drain the pipeline, in this pass and the one before.
constexpr Index kBufferSize = (kBlock + 2 * kMostVectors + 1) * kWidth;
constexpr Index kTableRows = 6;

/// One frame through one section in each lane. `coefficient(i)` gives b0, b1, b2, a1 or a2.
template <class V, class Coefficient>
HWY_INLINE V biquad(V x, V& z0, V& z1, const Coefficient& coefficient) {
  const V y = hn::MulAdd(coefficient(0), x, z0);
  z0 = hn::NegMulAdd(coefficient(3), y, hn::MulAdd(coefficient(1), x, z1));
  z1 = hn::NegMulAdd(coefficient(4), y, hn::Mul(coefficient(2), x));
  return y;
}

/// Adding zero makes -0 into +0, as an idle stage might.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_input(D d, const T* from) {
  auto x = hn::Zero(d);
  if constexpr (std::is_same_v<T, double>) {
    x = hn::LoadU(d, from);
  } else {
    x = hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), from));
  }
  return hn::IfThenElseZero(hn::Lt(hn::Abs(x), hn::Set(d, HUGE_VAL)), hn::Add(x, hn::Zero(d)));
}

using OneDouble = hn::CappedTag<double, 1>;

template <class T>
Restarts filter_plainly(const Cascade& cascade, const T* input, T* output, Index frames, Index channels,
                        double* state) {
  const OneDouble d;
  Restarts restarts;
  for (Index t = 0; t < frames; ++t, input += cascade.channels, output += cascade.channels) {
    for (Index channel = 0; channel < channels; ++channel) {
      double* z = state + channel * cascade.state_size();
      auto x = load_input(d, input + channel);
      for (const Section& s : cascade.sections) {
        const std::array coefficients{s.b0, s.b1, s.b2, s.a1, s.a2};
        auto z0 = hn::LoadU(d, z), z1 = hn::LoadU(d, z + 1);
        x = biquad(x, z0, z1, [&](int i) HWY_ATTR { return hn::Set(d, coefficients[i]); });
        hn::StoreU(z0, d, z++);
        hn::StoreU(z1, d, z++);
      }
      output[channel] = static_cast<T>(hn::GetLane(x));
      if (std::isfinite(hn::GetLane(x))) continue;
      std::fill(z - cascade.state_size(), z, 0.);
      restarts.add({1}, t);
    }
  }
  return restarts;
}

/// Calls `visit(vector, lane, z)` with the two numbers of state of each section and channel of a pass.
template <int V, class Visit>
HWY_INLINE void for_each_state(const Cascade& cascade, const Cascade::Pass& pass, Index channels,
                               double* state, const Visit& visit) {
  for (Index stage = pass.idle; stage < pass.stages; ++stage) {
    double* z = state + 2 * (pass.first_section + stage - pass.idle);
    for (Index channel = 0; channel < channels; ++channel, z += cascade.state_size())
      visit(stage % V, stage / V * cascade.group + channel, z);
  }
}

/// Frames are `cascade.group` apart in both buffers. Frame 0 comes out after `pass.stages - 1` others.
template <int V>
void run_pass(const Cascade& cascade, const Cascade::Pass& pass, const double* input, double* output,
              Index frames, Index channels, double* state) {
  const Doubles d;
  const Index group = cascade.group;
  HWY_ALIGN double lanes[V][2][kWidth] = {};
  for_each_state<V>(cascade, pass, channels, state, [&](Index v, Index lane, const double* z) {
    lanes[v][0][lane] = z[0];
    lanes[v][1][lane] = z[1];
  });
  HWY_ALIGN std::int64_t sources[kWidth];
  for (Index lane = 0; lane < kWidth; ++lane)
    sources[lane] = lane < group ? lane + (pass.stages / V - 1) * group : lane - group;
  const auto rotation = hn::SetTableIndices(d, sources);
  const auto front = hn::FirstN(d, group);

  hn::Vec<Doubles> x[V], z0[V], z1[V], table[V][kTableRows];
  PULSELINE_UNROLL
  for (int v = 0; v < V; ++v) {
    x[v] = hn::Zero(d);
    z0[v] = hn::Load(d, lanes[v][0]);
    z1[v] = hn::Load(d, lanes[v][1]);
    PULSELINE_UNROLL
    for (int i = 0; i < kTableRows; ++i)
      table[v][i] = hn::LoadU(d, pass.table.data() + (v * kTableRows + i) * kWidth);
  }
  // GCC keeps these arrays in registers only if nothing takes a reference into them, as a lambda would.
  const Index lag = pass.stages - 1;
  for (Index t = 0; t < frames + lag; ++t) {
    const bool is_full = t >= lag && t < frames;
    x[0] = hn::IfThenElse(front, hn::LoadU(d, input + t * group), x[0]);
    hn::Vec<Doubles> y[V];
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) {
      const auto old0 = z0[v], old1 = z1[v];
      auto new0 = old0, new1 = old1;
      y[v] = biquad(x[v], new0, new1, [&](int i) HWY_ATTR { return table[v][i]; });
      z0[v] = new0;
      z1[v] = new1;
      if (HWY_LIKELY(is_full)) continue;
      const auto frame = hn::Sub(hn::Set(d, static_cast<double>(t)), table[v][kTableRows - 1]);
      const auto has_frame =
          hn::And(hn::Ge(frame, hn::Zero(d)), hn::Lt(frame, hn::Set(d, static_cast<double>(frames))));
      z0[v] = hn::IfThenElse(has_frame, z0[v], old0);
      z1[v] = hn::IfThenElse(has_frame, z1[v], old1);
    }
    PULSELINE_UNROLL
    for (int v = 1; v < V; ++v) x[v] = y[v - 1];
    x[0] = hn::TableLookupLanes(y[V - 1], rotation);
    hn::StoreU(x[0], d, output + t * group);
  }

  PULSELINE_UNROLL
  for (int v = 0; v < V; ++v) {
    hn::Store(z0[v], d, lanes[v][0]);
    hn::Store(z1[v], d, lanes[v][1]);
  }
  for_each_state<V>(cascade, pass, channels, state, [&](Index v, Index lane, double* z) {
    z[0] = lanes[v][0][lane];
    z[1] = lanes[v][1][lane];
  });
}

/// Calls `move(tag, at, packed_at)` on runs that cover some channels of a block, with each run's position in
/// the signal and in a buffer.
template <class Move>
HWY_INLINE void for_each_run(const Cascade& cascade, Index frames, Index channels, const Move& move) {
  const bool is_one_run = cascade.group == cascade.channels;
  const Index rows = is_one_run ? 1 : frames, length = is_one_run ? frames * channels : channels;
  for (Index t = 0; t < rows; ++t) {
    Index i = 0;
    for (; i + kWidth <= length; i += kWidth)
      move(Doubles(), t * cascade.channels + i, t * cascade.group + i);
    for (; i < length; ++i) move(OneDouble(), t * cascade.channels + i, t * cascade.group + i);
  }
}

/// One group of channels, over one block.
template <class T>
Restarts filter_block(const Cascade& cascade, const T* input, T* output, Index frames, Index channels,
                      double* state, double* work) {
  constexpr std::array kRunPass{&run_pass<2>, &run_pass<3>, &run_pass<kMostVectors>};
  double* const state_before = work + 2 * kBufferSize;
  std::copy_n(state, channels * cascade.state_size(), state_before);
  for_each_run(cascade, frames, channels, [&](auto d, Index at, Index packed_at) HWY_ATTR {
    hn::StoreU(load_input(d, input + at), d, work + packed_at);
  });
  const double* signal = work;
  for (double *to = work + kBufferSize, *spare = work; const Cascade::Pass& pass : cascade.passes) {
    kRunPass[pass.vectors - 2](cascade, pass, signal, to, frames, channels, state);
    signal = to + (pass.stages - 1) * cascade.group;
    std::swap(to, spare);
  }
  // An overflow stays in the state, so it shows in the last frame. Only the plain loop finds where it began.
  const double* last = signal + (frames - 1) * cascade.group;
  if (!std::all_of(last, last + channels, [](double y) { return std::isfinite(y); })) {
    std::copy_n(state_before, channels * cascade.state_size(), state);
    return filter_plainly(cascade, input, output, frames, channels, state);
  }
  for_each_run(cascade, frames, channels, [&](auto d, Index at, Index packed_at) HWY_ATTR {
    const hn::Rebind<T, decltype(d)> narrow;
    if constexpr (std::is_same_v<T, double>) {
      hn::StoreU(hn::LoadU(d, signal + packed_at), narrow, output + at);
    } else {
      hn::StoreU(hn::DemoteTo(narrow, hn::LoadU(d, signal + packed_at)), narrow, output + at);
    }
  });
  return {};
}

template <class T>
Restarts filter(const Cascade& cascade, const T* input, T* output, Index frames, double* state,
                double* work) {
  if (frames < kLeastBlock) return filter_plainly(cascade, input, output, frames, cascade.channels, state);
  Restarts restarts;
  for (Index t = 0; t < frames; t += kBlock) {
    for (Index channel = 0; channel < cascade.channels; channel += cascade.group) {
      const Index at = t * cascade.channels + channel;
      const Restarts more = filter_block(cascade, input + at, output + at, std::min(kBlock, frames - t),
                                         std::min(cascade.group, cascade.channels - channel),
                                         state + channel * cascade.state_size(), work);
      restarts.add(more, t);
    }
  }
  return restarts;
}

Cascade::Pass lay_out_pass(const Cascade& cascade, Index first, Index count) {
  const Index vectors = std::max<Index>(ceil_div(count * cascade.group, kWidth), 2);
  const Index stages = round_up(count, vectors);
  Cascade::Pass pass{first, vectors, stages, stages - count,
                     CountedVector<double>(vectors * kTableRows * kWidth)};
  for (Index stage = 0; stage < stages; ++stage) {
    const Section s =
        stage < pass.idle ? Section{1, 0, 0, 0, 0} : cascade.sections[first + stage - pass.idle];
    double* place =
        pass.table.data() + stage % vectors * kTableRows * kWidth + stage / vectors * cascade.group;
    for (const double value : {s.b0, s.b1, s.b2, s.a1, s.a2, static_cast<double>(stage)}) {
      std::fill_n(place, cascade.group, value);
      place += kWidth;
    }
  }
  return pass;
}

void lay_out(Cascade& cascade) {
  const Index channels = std::clamp<Index>(cascade.channels, 1, kWidth);
  cascade.group = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(channels)));
  // The first pass takes the odd sections, so that idle stages only ever see the finite input.
  const Index most = kMostVectors * kWidth / cascade.group, total = std::ssize(cascade.sections);
  for (Index first = 0, count = (total - 1) % most + 1; first < total; first += std::exchange(count, most))
    cascade.passes.push_back(lay_out_pass(cascade, first, count));
  cascade.work_bytes = (2 * kBufferSize + cascade.group * cascade.state_size()) * Index{sizeof(double)};
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

Cascade pack_cascade(std::span<const Section> sections, Index channels) {
  Cascade cascade{.sections = {sections.begin(), sections.end()}, .channels = channels};
  PULSELINE_DISPATCH(lay_out)(cascade);
  return cascade;
}

template <class T>
CascadeKernel<T> cascade_kernel() {
  return PULSELINE_DISPATCH(filter<T>);
}

template CascadeKernel<float> cascade_kernel();
template CascadeKernel<double> cascade_kernel();

}  // namespace pl
#endif
