// QueuedStream and PacedStream must give the plain stream's bits, whatever the graph and the callers' sizes.

#include <doctest/doctest.h>

#include "pulse/run/paced_stream.h"
#include "support/random_graph.h"

namespace pl::test {
namespace {

constexpr unsigned kGraphs = 400;

/// Whole signals for a graph's inputs, in float32's precision, and the room for its results.
struct Trial {
  explicit Trial(unsigned seed, Frames frames) : random(seed) {
    RandomGraph maker(seed);
    pipeline = plan_pipeline(maker.graph, random.pick<Frames>({1, 3, 8, 24}));
    for (const Port& port : pipeline.plan->inputs) {
      const Shape shape = concatenated({port.ratio.ceil_of(frames)}, port.type.shape);
      inputs.push_back(random.tensor(shape).cast(port.type.dtype));
    }
    wanted = streamed(pipeline, inputs);
  }

  const Plan& plan() const { return *pipeline.plan; }

  Random random;
  Pipeline pipeline;
  std::vector<Tensor> inputs;
  std::vector<Tensor> wanted;
};

/// Plays an audio host, with buffers that hold the whole of each signal.
class Host {
 public:
  Host(const Trial& trial, bool planar)
      : plan_(trial.plan()), planar_(planar), written_(plan_.outputs.size()) {
    for (const Tensor& input : trial.inputs) inputs_.push_back(laid_out(input.cast(DType::Float32)));
    for (const Port& port : plan_.outputs) {
      const Frames frames = port.ratio.floor_of(trial.inputs.front().shape()[0]);
      outputs_.push_back(laid_out(Tensor::filled({frames, port.type.size()}, NAN, DType::Float32)));
    }
  }

  /// Returns how many allocations it took.
  std::int64_t play(PacedStream& stream, Frames frames) {
    std::vector<float*> sources;
    std::vector<float*> targets;
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      point_at(inputs_[i], plan_.inputs[i].ratio.ceil_of(position_), sources);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      point_at(outputs_[i], written_[i], targets);
      written_[i] += stream.share(static_cast<Index>(i), frames);
    }
    position_ += frames;
    const std::int64_t before = allocation_count();
    if (planar_) {
      stream.process_planar(sources.data(), targets.data(), frames);
    } else {
      stream.process(sources.data(), targets.data(), frames);
    }
    return allocation_count() - before;
  }

  Frames position() const { return position_; }
  /// As [time, elements].
  Tensor heard(Index output) const {
    return planar_ ? outputs_[output].transposed({1, 0}) : outputs_[output];
  }

 private:
  Tensor laid_out(const Tensor& signal) const {
    const Tensor flat = signal.reshaped({signal.shape()[0], element_count(signal.shape(), 1, signal.rank())});
    return planar_ ? flat.transposed({1, 0}).copy() : flat;
  }

  void point_at(Tensor& signal, Frames frame, std::vector<float*>& pointers) const {
    if (!planar_) return pointers.push_back(signal.data<float>() + frame * signal.shape()[1]);
    for (Index channel = 0; channel < signal.shape()[0]; ++channel)
      pointers.push_back(signal.data<float>() + channel * signal.shape()[1] + frame);
  }

  const Plan& plan_;
  bool planar_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Frames> written_;
  Frames position_ = 0;
};

/// What was heard, and then what a flush gives in small pieces, must be the delay's silence and the result.
void check_delayed(const Trial& trial, const Host& host, PacedStream& stream) {
  std::vector<std::vector<double>> found;
  std::vector<Tensor> pieces;
  std::vector<OutputChunk> rooms;
  for (const Port& port : trial.plan().outputs) {
    found.push_back(host.heard(std::ssize(found)).to_vector());
    rooms.push_back({pieces.emplace_back(Shape{2, port.type.size()}, port.type.dtype).bytes(), 2});
  }
  for (StreamStatus status = StreamStatus::Open; status == StreamStatus::Open;) {
    status = stream.flush(rooms);
    for (std::size_t i = 0; i < rooms.size(); ++i) {
      const std::vector<double> piece = pieces[i].sliced(0, 0, rooms[i].produced).to_vector();
      found[i].insert(found[i].end(), piece.begin(), piece.end());
    }
  }
  for (Index i = 0; i < std::ssize(found); ++i) {
    std::vector<double> wanted = trial.wanted[i].to_vector();
    wanted.insert(wanted.begin(), stream.delay(i) * trial.plan().outputs[i].type.size(), 0);
    REQUIRE(found[i].size() == wanted.size());
    CHECK(distance(Tensor({std::ssize(wanted)}, found[i]), Tensor({std::ssize(wanted)}, wanted)) < 1e-6);
  }
}

TEST_CASE("a queued stream takes and gives any number of frames, and can be saved with some waiting") {
  for (unsigned seed = 0; seed < kGraphs; ++seed) {
    CAPTURE(seed);
    Trial trial(seed, 150);
    const Plan& plan = trial.plan();
    QueuedStream stream(trial.pipeline.plan, 2);
    std::vector<InputChunk> offers(plan.inputs.size());
    std::vector<OutputChunk> rooms(plan.outputs.size());
    std::vector<Tensor> found;
    for (const Tensor& wanted : trial.wanted) found.emplace_back(wanted.shape(), wanted.dtype());

    std::int64_t allocations = 0;
    bool has_ended = false;
    for (StreamStatus status = StreamStatus::Open; status == StreamStatus::Open;) {
      if (!has_ended && trial.random.one_in(20)) {
        const SavedState saved = stream.save();
        stream = QueuedStream(trial.pipeline.plan, 2);
        stream.restore(saved);
      }
      for (Index i = 0; i < std::ssize(offers); ++i) {
        const Frames left = trial.inputs[i].shape()[0] - stream.received(i);
        const Frames frames = std::min(left, trial.random.between(0, 5 * plan.pulse));
        offers[i] = {trial.inputs[i].bytes() + stream.received(i) * plan.inputs[i].type.bytes(), frames,
                     frames == left};
        has_ended = has_ended || frames == left;
      }
      for (Index i = 0; i < std::ssize(rooms); ++i) {
        rooms[i] = {found[i].bytes() + stream.delivered(i) * plan.outputs[i].type.bytes(),
                    std::min(found[i].shape()[0] - stream.delivered(i), trial.random.between(0, 9))};
      }
      allocations -= allocation_count();
      status = stream.push(offers, rooms);
      allocations += allocation_count();
    }
    CHECK(allocations == 0);
    for (std::size_t i = 0; i < found.size(); ++i) CHECK(same_bits(found[i], trial.wanted[i]));
  }
}

TEST_CASE("a paced stream gives its delay's silence and then the result, with no gap where it is resumed") {
  constexpr Frames kFrames = 3 * 168;
  for (unsigned seed = 0; seed < kGraphs; ++seed) {
    CAPTURE(seed);
    Trial trial(seed, kFrames);
    const Frames block = trial.random.pick<Frames>({trial.plan().pulse, trial.plan().pulse, 1, 7});
    CAPTURE(block);
    PacedStream stream(trial.pipeline.plan, block);
    std::vector<Frames> delays;
    for (const Port& port : trial.plan().outputs) {
      delays.push_back(stream.delay(std::ssize(delays)));
      if (block == trial.plan().pulse &&
          trial.plan().inputs.back().ratio.ceil_of(block) == trial.plan().inputs.back().ratio.floor_of(block))
        CHECK(delays.back() == port.delay.value_or(0));
    }

    Host host(trial, seed % 2 == 1);
    while (host.position() < kFrames) {
      if (trial.random.one_in(10)) {
        const SavedState saved = stream.save();
        stream = PacedStream(trial.pipeline.plan, block);
        stream.restore(saved);
      }
      REQUIRE(host.play(stream, std::min(kFrames - host.position(), block * trial.random.between(0, 9))) ==
              0);
    }
    for (Index i = 0; i < std::ssize(delays); ++i) REQUIRE(stream.delay(i) == delays[i]);
    check_delayed(trial, host, stream);
  }
}

TEST_CASE("a host that breaks its word about the block size hears a gap, and loses no frame") {
  const Pipeline pipeline = plan_pipeline(graph_of(R"({"inputs": {"x": {"channels": 1}}, "nodes": [
      {"op": "max_pool", "size": 4}, {"op": "conv_transpose", "stride": 4, "weights": [[[1, 1, 1, 1]]]}]})"),
                                          4);
  PacedStream stream(pipeline.plan, 4);
  CHECK(stream.delay(0) == 0);
  CHECK(PacedStream(pipeline.plan, 1).delay(0) == 3);

  std::vector<float> signal{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};
  float* place = signal.data();
  for (const Frames frames : {4, 2, 4, 4}) {
    stream.process(&place, &place, frames);
    place += frames;
  }
  CHECK(signal == std::vector<float>{4, 4, 4, 4, 0, 0, 8, 8, 8, 8, 12, 12, 12, 12});
  CHECK(stream.delay(0) == 2);
  stream.reset();
  CHECK(stream.delay(0) == 0);
}

}  // namespace
}  // namespace pl::test
