#include "train/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/kernels/gradients.h"
#include "pulse/run/flush_to_zero.h"

namespace pl {
namespace {

/// Where all but a thousandth of the energy in `range` has gone by. A recording often ends in a silence,
/// which could not tell good weights from none.
Frames end_of_sound(const Tensor& signal, FrameRange range) {
  const Index size = signal.size() / signal.shape()[0];
  double total = 0;
  for (Index i = range.begin * size; i < range.end * size; ++i) total += signal.at(i) * signal.at(i);
  if (total == 0) return range.begin;
  Index end = range.end * size;
  for (double tail = 0; end > range.begin * size && tail < total / 1000; --end)
    tail += signal.at(end - 1) * signal.at(end - 1);
  return end / size + 1;
}

Errors sum_of(const std::vector<Errors>& parts) {
  Errors sum;
  for (const Errors& part : parts) sum += part;
  return sum;
}

}  // namespace

Errors& Errors::operator+=(const Errors& other) {
  error += other.error;
  signal += other.signal;
  samples += other.samples;
  return *this;
}

Trainer::Trainer(TrainingGraph graph, std::span<const Recording> recordings, const FitOptions& options,
                 Frames latency, bool skips_start)
    : options_(options),
      network_(std::move(graph)),
      latency_(latency),
      pool_(std::min<Index>(options.threads.value_or(std::max(std::thread::hardware_concurrency(), 1U)),
                            options.batch)),
      total_(network_.make_gradients(true)),
      random_(options.seed) {
  const FrameType& output = network_.graph().graph()[network_.graph().output()].type;
  channel_weights_.assign(output.size(), 1);
  for (const Recording& recording : recordings)
    takes_.push_back(
        {network_.prepare(recording.input_frames()), recording.target.frames.cast(output.dtype)});
  bool skips_padding = false;
  for (const Recording& recording : recordings) {
    for (const RecordedSignal& input : recording.inputs) {
      const SignalLevels& levels = levels_.emplace_back(measure_levels(input.frames));
      // Beside a large offset, the zeros around the recording are a step that the device never saw.
      if (levels.offset() > 3 && network_.graph().context() < recording.target.frames.shape()[0] / 4)
        skips_padding = true;
    }
  }
  at_place(recordings.front().target.place,
           [&] { divide(recordings.front(), skips_start || skips_padding, skips_padding); });
  measure_target();
  for (Index thread = 0; thread < pool_.size(); ++thread) tapes_.emplace_back(network_);
  for (Index i = 0; i < options.batch; ++i) of_segments_.push_back(network_.make_gradients(false));
  for (const NodeId id : network_.graph().trained()) adams_.emplace_back(network_.constant(id).size());
}

void Trainer::measure_target() {
  for (const Take& take : takes_) {
    const Tensor target = take.target.sliced(0, training_.begin + latency_, training_.end + latency_);
    const double variance = levels_.emplace_back(measure_levels(target)).variance();
    variance_ += variance / static_cast<double>(takes_.size());
    if (options_.pre_emphasis == 0) continue;
    const Index size = target.size() / target.shape()[0];
    std::vector<double> emphasised(target.size() - size);
    for (Index i = 0; i < std::ssize(emphasised); ++i)
      emphasised[i] = target.at(i + size) - options_.pre_emphasis * target.at(i);
    emphasised_variance_ += measure_levels(emphasised, size).variance() / static_cast<double>(takes_.size());
  }
  if (variance_ == 0) variance_ = power_;
  if (emphasised_variance_ == 0) emphasised_variance_ = variance_;
}

bool Trainer::is_like_audio(double quietest) const {
  return std::all_of(levels_.begin(), levels_.end(),
                     [&](const SignalLevels& levels) { return levels.is_like_audio(quietest); });
}

void Trainer::divide(const Recording& recording, bool skips_start, bool skips_end) {
  const Frames produced = takes_.front().given.lengths[network_.graph().output()];
  const Frames recorded = recording.target.frames.shape()[0];
  if (std::abs(produced - recorded) > recording.length_slack && !options_.align && !options_.latency) {
    const RecordedSignal& input = recording.inputs.front();
    throw Error(
        fmt::format("the lengths differ: it has {} frames, and the pipeline makes {} from {}", recorded,
                    produced, input.place),
        produced == input.frames.shape()[0] || recorded != input.frames.shape()[0]
            ? "to train on the part that they share, add --align, or --latency 0 if they start together"
            : R"(give its convs "padding": "causal", or add --align or --latency)");
  }
  const Frames context = network_.graph().context();
  usable_ = FrameRange{skips_start ? context : 0, produced - (skips_end ? context : 0)}.within(
      {-latency_, recorded - latency_});
  training_ = judged_ = usable_;
  if (options_.held_out > 0 && usable_.count() > 0) {
    Frames end = usable_.begin;
    for (const Take& take : takes_)
      end = std::max(
          end, end_of_sound(take.target, {usable_.begin + latency_, usable_.end + latency_}) - latency_);
    const auto held =
        static_cast<Frames>(std::ceil(options_.held_out * static_cast<double>(end - usable_.begin)));
    training_.end = judged_.begin = end - held;
  }
  Errors silence;
  for (Index take = 0; training_.count() > 0 && take < std::ssize(takes_); ++take)
    silence += compare({take, training_}, nullptr, 0);
  if (usable_.count() == 0) {
    throw Error(fmt::format("no frame is left to train on, after a latency of {}{}", latency_,
                            skips_start ? fmt::format(" and the model's {} frames of warm-up", context) : ""),
                "give a longer recording");
  }
  if (silence.signal == 0) {
    throw Error(training_.count() > 0 ? "it is silent but for the held-out part" : "all of it is held out",
                "give a longer recording, or lower --held-out");
  }
  power_ = silence.signal / silence.samples;
  // A segment as long as its context spends at most half of its work on that.
  constexpr Frames kShortest = 256;
  segment_ = std::min(options_.segment.value_or(std::max(context, kShortest)), training_.count());
}

Index Trainer::steps_an_epoch() const {
  return ceil_div(training_.count() * std::ssize(takes_), segment_ * options_.batch);
}

Trainer::Segment Trainer::draw_segment() {
  const auto below = [&](Index limit) { return static_cast<Index>(random_() % limit); };
  const Index take = below(std::ssize(takes_));
  // One that hangs over an end is moved inside, so the frames there are seen as often as any.
  const Frames begin = training_.begin + below(training_.count() + segment_ - 1) - (segment_ - 1);
  const Frames inside = std::clamp(begin, training_.begin, training_.end - segment_);
  return {take, {inside, inside + segment_}};
}

void Trainer::share_out(Index count, const std::function<void(Tape&, Index)>& work) {
  std::vector<std::exception_ptr> faults(pool_.size());
  pool_.for_each(count, [&](Index i, Index thread) {
    const FlushToZero flush_to_zero;
    try {
      if (!faults[thread]) work(tapes_[thread], i);
    } catch (...) {
      faults[thread] = std::current_exception();
    }
  });
  for (const std::exception_ptr& fault : faults) {
    if (fault) std::rethrow_exception(fault);
  }
}

Errors Trainer::compare(const Segment& segment, const FrameRun* output, double scale) const {
  const Tensor& target = takes_[segment.take].target;
  const Index size = target.size() / target.shape()[0];
  const Index count = segment.frames.count() * size;
  const double a = options_.pre_emphasis;
  // The pre-emphasis takes the frame before the first from the recording, if that has one.
  const Index first_with_past = a == 0 ? count : segment.frames.begin > usable_.begin ? 0 : size;
  return with_type(target.dtype(), [&]<class T>(T) {
    const T* wanted = target.data<T>() + (segment.frames.begin + latency_) * size;
    const Index offset = output != nullptr ? output->offset(segment.frames.begin) : 0;
    const T* y = output != nullptr ? reinterpret_cast<const T*>(output->values + offset) : nullptr;
    T* dy = scale != 0 ? reinterpret_cast<T*>(output->gradient + offset) : nullptr;
    const auto emphasised = [&](const T* x, Index i) {
      return x[i] - (i >= first_with_past ? a * x[i - size] : 0);
    };
    Errors errors{.samples = static_cast<double>(count)};
    for (Index i = 0; i < count; ++i) {
      const double signal = emphasised(wanted, i);
      const double error = (y != nullptr ? emphasised(y, i) : 0) - signal;
      errors.error += error * error;
      errors.signal += signal * signal;
      if (dy == nullptr) continue;
      const double slope = 2 * scale * error * (size > 1 ? channel_weights_[i % size] : 1);
      dy[i] += static_cast<T>(slope);
      if (i >= first_with_past) dy[i - size] -= static_cast<T>(slope * a);
    }
    return errors;
  });
}

Errors Trainer::run(Tape& tape, const Segment& segment, Gradients* gradients, double scale) const {
  const Frames past = options_.pre_emphasis != 0 && segment.frames.begin > usable_.begin ? 1 : 0;
  const FrameRun output = tape.forward(
      takes_[segment.take].given, {segment.frames.begin - past, segment.frames.end}, gradients != nullptr);
  const Errors errors = compare(segment, &output, scale);
  if (gradients != nullptr) tape.backward(*gradients);
  return errors;
}

double Trainer::gradient_norm() const {
  double squares = 0;
  for (const NodeId id : network_.graph().trained()) {
    with_type(total_[id].dtype(), [&]<class T>(T) {
      for (const double slope : std::span(total_[id].data<T>(), total_[id].size())) squares += slope * slope;
    });
  }
  return std::sqrt(squares);
}

double Trainer::clip_factor(double norm) {
  // A silent batch, or one that overflows, says nothing of what is usual.
  if (!std::isnormal(norm)) return 1;
  if (usual_norm_ == 0) usual_norm_ = norm;
  const double clipped = std::min(norm, 2 * usual_norm_);
  usual_norm_ += 0.05 * (clipped - usual_norm_);
  return clipped / norm;
}

Errors Trainer::find_gradient() {
  std::vector<Segment> batch(options_.batch);
  std::generate(batch.begin(), batch.end(), [&] { return draw_segment(); });
  Errors silence;
  for (const Segment& segment : batch) silence += compare(segment, nullptr, 0);
  // Adam is blind to a constant factor, so the mean square is scaled by the target's, which keeps gradients
  // of any unit in range. The ratio's floor stops a batch of near silence from swamping the rest.
  const double usual = power_ * silence.samples;
  const double scale =
      1 / (options_.loss == Loss::MeanSquare ? usual : std::max(silence.signal, usual / 100));

  const auto zero = [](Tensor& tensor) {
    std::memset(tensor.bytes(), 0, tensor.size() * size_of(tensor.dtype()));
  };
  std::vector<Errors> errors(batch.size());
  share_out(options_.batch, [&](Tape& tape, Index i) {
    std::for_each(of_segments_[i].begin(), of_segments_[i].end(), zero);
    errors[i] = run(tape, batch[i], &of_segments_[i], scale);
  });
  pool_.for_each(std::ssize(total_), [&](Index id) {
    zero(total_[id]);
    if (of_segments_.front()[id].size() == 0) return;
    with_type(total_[id].dtype(), [&]<class T>(T) {
      const GradientKernels<T> kernels = gradient_kernels<T>();
      for (const Gradients& part : of_segments_)
        kernels.add(part[id].data<T>(), total_[id].data<T>(), total_[id].size());
    });
  });
  network_.carry_back(total_);
  return sum_of(errors);
}

Errors Trainer::step(double learning_rate) {
  if (!std::exchange(has_stepped_, true) && !is_like_audio(kQuietestForLinear)) whiten();
  const Errors errors = find_gradient();
  if (!groups_.empty()) {
    take_whitened_step(learning_rate);
    return errors;
  }
  const double factor = clip_factor(gradient_norm());
  pool_.for_each(std::ssize(adams_), [&](Index i) {
    const NodeId id = network_.graph().trained()[i];
    if (total_[id].size() > 0) adams_[i].step(network_.constant(id), total_[id], factor, learning_rate);
  });
  network_.update(pool_);
  return errors;
}

Errors Trainer::judge() {
  const Index pieces = ceil_div(judged_.count(), 2 * segment_);
  std::vector<Errors> errors(pieces * takes_.size());
  share_out(std::ssize(errors), [&](Tape& tape, Index i) {
    const auto edge = [&](Index piece) { return judged_.begin + judged_.count() * piece / pieces; };
    errors[i] = run(tape, {i / pieces, {edge(i % pieces), edge(i % pieces + 1)}}, nullptr, 0);
  });
  return sum_of(errors);
}

std::vector<Tensor> Trainer::weights() const {
  std::vector<Tensor> copies;
  for (const NodeId id : network_.graph().trained()) copies.push_back(network_.constant(id).copy());
  return copies;
}

void Trainer::restore(const std::vector<Tensor>& weights) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    network_.constant(network_.graph().trained()[i]) = weights[i].copy();
    adams_[i] = Adam(weights[i].size());
  }
  if (!groups_.empty()) start_whitened_steps();
  network_.update(pool_);
}

}  // namespace pl
