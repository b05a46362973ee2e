// check_promises, and the ways of streaming that it compares.

#include <doctest/doctest.h>

#include "pulse/run/batch.h"
#include "pulse/run/clips.h"
#include "pulse/run/state_file.h"
#include "support/signals.h"

namespace pl::test {
namespace {

/// One of a batch's streams, with all its memory made beforehand.
struct Member {
  Member(const Pipeline& pipeline, const std::vector<Tensor>& signals, const std::vector<Tensor>& expected)
      : state(pipeline.plan),
        taken(signals.size()),
        produced(expected.size()),
        offers(signals.size()),
        rooms(expected.size()) {
    for (std::size_t i = 0; i < signals.size(); ++i)
      inputs.push_back(signals[i].cast(pipeline.plan->inputs[i].type.dtype));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      Shape shape = expected[i].shape();
      shape[0] += pipeline.plan->outputs[i].most_frames;
      outputs.emplace_back(shape, expected[i].dtype());
    }
  }

  BatchItem offer(Frames chunk, bool may_end = true) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Port& port = state.plan().inputs[i];
      const Frames left = inputs[i].shape()[0] - taken[i];
      const Frames frames = std::min(left, port.ratio.ceil_of(chunk));
      offers[i] = {inputs[i].bytes() + taken[i] * port.type.bytes(), frames, may_end && frames == left};
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      rooms[i] = {outputs[i].bytes() + produced[i] * state.plan().outputs[i].type.bytes(),
                  outputs[i].shape()[0] - produced[i]};
    }
    return {&state, offers, rooms};
  }

  void collect() {
    for (std::size_t i = 0; i < inputs.size(); ++i) taken[i] += offers[i].consumed;
    for (std::size_t i = 0; i < outputs.size(); ++i) produced[i] += rooms[i].produced;
  }

  StreamState state;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<Frames> taken;
  std::vector<Frames> produced;
  std::vector<InputChunk> offers;
  std::vector<OutputChunk> rooms;
};

void check_batch(const Pipeline& pipeline, const std::vector<Tensor>& inputs,
                 const std::vector<Tensor>& alone, Random& random) {
  constexpr int kStreams = 3;
  std::vector<Member> members;
  members.reserve(kStreams);
  for (int i = 0; i < kStreams; ++i) members.emplace_back(pipeline, inputs, alone);
  Batch batch(pipeline.plan);
  std::vector<BatchItem> items(kStreams);

  const std::int64_t allocations = allocation_count();
  for (bool open = true; open;) {
    for (int i = 0; i < kStreams; ++i)
      items[i] = members[i].offer(random.between(0, 2 * pipeline.plan->pulse));
    batch.push(items);
    for (Member& member : members) member.collect();
    open = std::any_of(items.begin(), items.end(),
                       [](const BatchItem& item) { return item.status == StreamStatus::Open; });
  }
  for (Member& member : members) member.state.reset();
  const std::int64_t allocated = allocation_count() - allocations;
  CHECK(allocated == 0);
  for (const Member& member : members) {
    for (std::size_t i = 0; i < alone.size(); ++i)
      CHECK(same_bits(member.outputs[i].sliced(0, 0, member.produced[i]), alone[i]));
  }
}

/// Moves a stream through saved state to a new one of `resumed`, several times on its way.
std::vector<Tensor> stream_with_breaks(const Pipeline& pipeline, const Pipeline& resumed,
                                       const std::vector<Tensor>& inputs, const std::vector<Tensor>& expected,
                                       Random& random) {
  Member member(pipeline, inputs, expected);
  for (Tensor& output : member.outputs) {
    Shape shape = output.shape();
    shape[0] += resumed.plan->outputs[&output - member.outputs.data()].most_frames;
    output = Tensor(shape, output.dtype());
  }
  std::shared_ptr<const Plan> plan = pipeline.plan;
  const auto push = [&](Frames chunk, bool may_end) {
    BatchItem item = member.offer(chunk, may_end);
    Batch(plan).push({&item, 1});
    member.collect();
    return item.status;
  };
  for (const Frames most : {Frames{3}, inputs[0].shape()[0], inputs[0].shape()[0] / 2}) {
    push(random.between(0, most), /*may_end=*/false);
    const std::string bytes = encode_state(member.state.save());
    plan = resumed.plan;
    member.state = StreamState(plan);
    member.state.restore(decode_state(bytes));
  }
  while (push(INT32_MAX, /*may_end=*/true) == StreamStatus::Open) continue;
  for (std::size_t i = 0; i < expected.size(); ++i)
    member.outputs[i] = member.outputs[i].sliced(0, 0, member.produced[i]);
  return member.outputs;
}

}  // namespace

void check_promises(const Graph& graph, const std::vector<Tensor>& inputs, Frames pulse, double tolerance) {
  const Pipeline pipeline = plan_pipeline(graph, pulse);
  if (tolerance == 0) tolerance = pipeline.plan->inputs[0].type.dtype == DType::Float32 ? 2e-5 : 1e-12;
  const std::vector<Tensor> whole = whole_clip(pipeline.source, inputs);
  const std::vector<Tensor> rewritten = whole_clip(pipeline.optimised, inputs);
  QueuedStream stream(pipeline.plan);
  const std::vector<Tensor> plain = stream_clips(stream, inputs);
  Random random(static_cast<unsigned>(pulse));
  stream.reset();
  const std::vector<Tensor> chunked =
      stream_clips(stream, inputs, [&] { return random.between(0, 2 * pulse); });
  const std::vector<Tensor> resumed = stream_with_breaks(pipeline, pipeline, inputs, plain, random);
  const std::vector<Tensor> repulsed =
      stream_with_breaks(pipeline, plan_pipeline(graph, random.between(1, 2 * pulse)), inputs, plain, random);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    CAPTURE(i);
    REQUIRE(to_string(plain[i].shape()) == to_string(whole[i].shape()));
    CHECK(distance(rewritten[i], whole[i]) <= tolerance);
    CHECK(distance(plain[i], whole[i]) <= tolerance);
    CHECK(same_bits(chunked[i], plain[i]));
    CHECK(same_bits(resumed[i], plain[i]));
    CHECK(distance(repulsed[i], whole[i]) <= tolerance);
  }
  check_batch(pipeline, inputs, plain, random);
}

}  // namespace pl::test
