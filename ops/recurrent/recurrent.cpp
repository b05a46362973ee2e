#include "ops/recurrent/recurrent.h"

#include <algorithm>

#include "engine/finite.h"
#include "ops/conv/im2col.h"
#include "ops/kernels/products/product.h"
#include "ops/kernels/recurrences/gates.h"
#include "pulse/run/faint.h"

namespace pl {
namespace {

using Cell = RecurrentParams::Cell;

/// The plain definition of a cell, and the walk over a frame's steps.
struct Layer {
  Layer(RecurrentParams written, const Shape& projected)
      : params(std::move(written)),
        steps(projected[0]),
        batch(projected[1]),
        width(projected[2]),
        size(params.weights.shape()[1]) {
    is_usual = params.is_usual();
    const Unary sigmoid{Unary::Kind::Sigmoid};
    const Unary tanh{Unary::Kind::Tanh};
    if (params.activations.empty())
      params.activations = {params.cell == Cell::Rnn ? tanh : sigmoid, tanh, tanh};
    params.peepholes.resize(3 * size);
  }

  Index state_size() const { return batch * size * (params.cell == Cell::Lstm ? 2 : 1); }
  Index output_width() const { return params.emits_cell ? 2 * size : size; }

  double activate(int which, double x) const {
    return params.activations[which](params.clip ? std::clamp(x, -*params.clip, *params.clip) : x);
  }

  /// One step of one sequence. `multiply(from, to)` gives the weights times `from`, plus the bias.
  /// `work` has room for two rows of gates.
  template <class T, class Multiply>
  void advance(const T* x, T* hidden, T* cell, T* work, const Multiply& multiply) const {
    multiply(hidden, work);
    const auto gate = [&](Index n, Index i) -> double { return x[n * size + i] + work[n * size + i]; };
    if (params.cell == Cell::Gru && !params.linear_before_reset) {
      T* reset = work + size;
      for (Index i = 0; i < size; ++i) reset[i] = static_cast<T>(activate(0, gate(1, i)) * hidden[i]);
      multiply(reset, work + width);
      std::copy_n(work + width + 2 * size, size, work + 2 * size);
    }
    for (Index i = 0; i < size; ++i) {
      if (params.cell == Cell::Rnn) {
        hidden[i] = static_cast<T>(activate(0, gate(0, i)));
      } else if (params.cell == Cell::Gru) {
        const double update = activate(0, gate(0, i));
        const double reset = params.linear_before_reset ? activate(0, gate(1, i)) : 1;
        hidden[i] = static_cast<T>((1 - update) * activate(1, x[2 * size + i] + reset * work[2 * size + i]) +
                                   update * hidden[i]);
      } else {
        const auto peeking = [&](Index n) {
          return activate(0, gate(n, i) + params.peepholes[n * size + i] * cell[i]);
        };
        const double input = peeking(0);
        cell[i] = static_cast<T>((params.input_forget ? 1 - input : peeking(2)) * cell[i] +
                                 input * activate(1, gate(3, i)));
        hidden[i] = static_cast<T>(peeking(1) * params.activations[2](cell[i]));
      }
    }
  }

  /// Takes `state` through a frame, where `step(x)` advances every sequence once.
  template <class T, class Advance>
  void walk(const T* x, const T* state, T* output, const Advance& step) const {
    for (Index n = 0; n < steps; ++n) {
      const Index at = params.reverse ? steps - 1 - n : n;
      step(x + at * batch * width);
      T* next = output + at * batch * output_width();
      if (!params.emits_cell) std::copy_n(state, batch * size, next);
      for (Index row = 0; params.emits_cell && row < batch; ++row) {
        next = std::copy_n(state + (batch + row) * size, size, std::copy_n(state + row * size, size, next));
      }
    }
  }

  /// Gives each sequence whose state holds a NaN or an infinity its initial state again, and counts them.
  /// `initial(0)` is that of the hidden state, and `initial(1)` that of an LSTM's cell.
  template <class T, class Initial>
  Index restart_if_ruined(T* state, const Initial& initial) const {
    const Index part = batch * size;
    // The usual LSTM's cell grows by at most 1 a step, and a NaN there is in the hidden state too.
    if (all_finite(state, is_usual ? part : state_size())) [[likely]]
      return 0;
    const Index parts = params.cell == Cell::Lstm ? 2 : 1;
    Index restarted = 0;
    for (Index at = 0; at < part; at += size) {
      if (all_finite(state + at, size) && all_finite(state + (parts - 1) * part + at, size)) continue;
      for (Index i = 0; i < parts; ++i) std::copy_n(initial(i) + at, size, state + i * part + at);
      ++restarted;
    }
    return restarted;
  }

  RecurrentParams params;
  Index steps;
  Index batch;
  Index width;
  Index size;
  bool is_usual;
};

template <class T>
class RecurrentStep final : public Step {
 public:
  RecurrentStep(const RecurrentParams& params, const StepContext& context)
      : layer_(params, context.inputs[0].shape),
        packed_(pack_matrix<T>(weight_matrix(params.weights), params.bias, {},
                               {.rows = layer_.batch,
                                .quantize = params.quantize,
                                .taps_depth = layer_.size,
                                .channels = layer_.size})),
        output_size_(context.output.size()),
        batches_(packed_.batches && layer_.is_usual && params.along_time && layer_.batch <= 4 &&
                 layer_.size >= 32) {}

  void run(const Call& call) const noexcept override {
    const Work work = carve(call.work, 1);
    T* const state = layer_.params.along_time ? reinterpret_cast<T*>(call.state) : work.states;
    for (Frames t = call.first; t < call.first + call.count; ++t) {
      if (t == 0 || !layer_.params.along_time) start(call, t, state);
      run_frame(call, t, state, [&](const T* x) { advance(x, state, work); });
    }
  }

  /// A large cell is bound by reading its weights. So the streams' hidden states are gathered into one
  /// product, which gives the same sums in the same order.
  void run_batch(std::span<const Call> calls) const noexcept override {
    if (!batches_) return Step::run_batch(calls);
    const Work work = carve(calls.front().work, std::ssize(calls));
    const Index part = layer_.batch * layer_.size;
    const Index gates = layer_.batch * layer_.width;
    for (Frames n = 0;; ++n) {
      Index gathered = 0;
      for (const Call& call : calls) {
        if (n >= call.count) continue;
        T* const state = reinterpret_cast<T*>(call.state);
        if (call.first + n == 0) start(call, 0, state);
        std::copy_n(state, part, work.states + gathered * part);
        if (is_lstm()) std::copy_n(call.in<T>(0, call.first + n), gates, work.projections + gathered * gates);
        ++gathered;
      }
      if (gathered == 0) return;
      multiply(work.states, gathered * layer_.batch, work.gates, is_lstm() ? work.projections : nullptr,
               work);
      const T* next = work.gates;
      for (const Call& call : calls) {
        if (n >= call.count) continue;
        T* const state = reinterpret_cast<T*>(call.state);
        run_frame(call, call.first + n, state, [&](const T* x) { apply_gates(x, next, state); });
        next += gates;
      }
    }
  }

  bool gains_from_batching() const override { return batches_; }
  Index state_bytes() const override {
    return layer_.params.along_time ? layer_.state_size() * Index{sizeof(T)} : 0;
  }
  Index work_bytes(Index streams) const override {
    const Index together = batches_ ? streams : 1;
    return packed_.work_bytes + 2 * gate_bytes(together) + together * layer_.state_size() * Index{sizeof(T)};
  }
  Index weight_bytes() const override { return packed_.weight_bytes; }

 private:
  /// The parts of the work area.
  struct Work {
    std::byte* for_product;
    T* gates;
    T* projections;
    T* states;
  };

  Work carve(std::byte* work, Index streams) const {
    const auto part = [&](Index n) {
      return reinterpret_cast<T*>(work + packed_.work_bytes + n * gate_bytes(streams));
    };
    return {work, part(0), part(1), part(2)};
  }
  Index gate_bytes(Index streams) const {
    return round_up(std::max<Index>(streams * layer_.batch, 2) * layer_.width * sizeof(T), kAlignment);
  }
  bool is_lstm() const { return layer_.params.cell == Cell::Lstm; }

  void start(const Call& call, Frames t, T* state) const {
    const Index part = layer_.batch * layer_.size;
    for (Index i = 0; i * part < layer_.state_size(); ++i)
      std::copy_n(call.in<T>(1 + i, t), part, state + i * part);
  }

  template <class Advance>
  void run_frame(const Call& call, Frames t, T* state, const Advance& step) const {
    layer_.walk(call.in<T>(0, t), state, call.out<T>() + (t - call.first) * output_size_, step);
    if (!layer_.params.along_time) return;
    flush_faint(state, layer_.state_size());
    const auto initial = [&](Index i) { return call.in<T>(1 + i, t); };
    for (Index n = layer_.restart_if_ruined(state, initial); n > 0; --n) call.note_restart(t);
  }

  void multiply(const T* hidden, Index rows, T* gates, const T* added, const Work& work) const {
    const PatchRun<T> patch_run{hidden, layer_.size, 0, layer_.size};
    packed_.multiply({{&patch_run, 1}, rows, gates, layer_.width, added, layer_.width, work.for_product});
  }

  /// For a usual cell. An LSTM's `gates` have had `x` added already.
  void apply_gates(const T* x, const T* gates, T* state) const {
    if (is_lstm())
      return kernels_.lstm(gates, state, state + layer_.batch * layer_.size, layer_.batch, layer_.size);
    kernels_.gru(x, layer_.width, gates, state, layer_.batch, layer_.size);
  }

  void advance(const T* x, T* state, const Work& work) const {
    if (layer_.is_usual) {
      multiply(state, layer_.batch, work.gates, is_lstm() ? x : nullptr, work);
      return apply_gates(x, work.gates, state);
    }
    for (Index row = 0; row < layer_.batch; ++row) {
      T* const hidden = state + row * layer_.size;
      layer_.advance(x + row * layer_.width, hidden, hidden + layer_.batch * layer_.size, work.gates,
                     [&](const T* from, T* to) { multiply(from, 1, to, nullptr, work); });
    }
  }

  Layer layer_;
  PackedWeights<T> packed_;
  GateKernels<T> kernels_ = gate_kernels<T>();
  Index output_size_;
  bool batches_;
};

class Recurrent final : public Streamable {
 public:
  explicit Recurrent(RecurrentParams params) : params_(std::move(params)) {}
  const RecurrentParams& params() const { return params_; }

  std::string_view name() const override {
    return params_.cell == Cell::Lstm ? "lstm" : params_.cell == Cell::Gru ? "gru" : "rnn";
  }
  FrameType infer(std::span<const FrameType> inputs) const override {
    const Layer layer(params_, inputs[0].shape);
    return {{layer.steps, layer.batch, layer.output_width()}, inputs[0].dtype};
  }
  double macs(std::span<const FrameType> inputs, const FrameType& /*output*/) const override {
    return static_cast<double>(inputs[0].size()) * static_cast<double>(params_.weights.shape()[1]);
  }
  TimeRule time_rule() const override { return {.recurrent = params_.along_time}; }

  Tensor evaluate(const Clips& clips) const override {
    return with_type(clips.output.dtype, [&]<class T>(T) { return evaluate_as<T>(clips); });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<RecurrentStep>(context.output.dtype, params_, context);
  }

 private:
  template <class T>
  Tensor evaluate_as(const Clips& clips) const {
    const Layer layer(params_, clips.frame_shape(0));
    const std::vector<double> weights = params_.weights.to_vector();
    const auto multiply = [&](const T* from, T* to) {
      for (Index gate = 0; gate < layer.width; ++gate) {
        double sum = params_.bias.at(gate);
        for (Index i = 0; i < layer.size; ++i) sum += weights[gate * layer.size + i] * from[i];
        to[gate] = static_cast<T>(sum);
      }
    };
    const Index part = layer.batch * layer.size;
    std::vector<T> state(2 * part);
    std::vector<T> work(2 * layer.width);
    const auto step = [&](const T* x) {
      for (Index row = 0; row < layer.batch; ++row) {
        layer.advance(x + row * layer.width, &state[row * layer.size], &state[part + row * layer.size],
                      work.data(), multiply);
      }
    };
    const Frames length = clips.shortest();
    Tensor output = clips.make_output(length);
    for (Index frame = 0; frame < clips.batch * length; ++frame) {
      const Index clip = frame / length;
      const Frames t = frame % length;
      if (t == 0 || !params_.along_time) {
        for (Index i = 0; i * part < layer.state_size(); ++i)
          std::copy_n(clips.frame<T>(1 + i, clip, t), part, &state[i * part]);
      }
      layer.walk(clips.frame<T>(0, clip, t), state.data(), output.data<T>() + frame * clips.output.size(),
                 step);
      layer.restart_if_ruined(state.data(), [&](Index i) { return clips.frame<T>(1 + i, clip, t); });
    }
    return output;
  }

  RecurrentParams params_;
};

}  // namespace

OpPtr make_recurrent(RecurrentParams params) { return std::make_shared<Recurrent>(std::move(params)); }

const RecurrentParams* recurrent_params(const Node& node) {
  const auto* recurrent = node.as<Recurrent>();
  return recurrent != nullptr ? &recurrent->params() : nullptr;
}

}  // namespace pl
