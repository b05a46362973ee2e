// A lone op never sees a delayed input, a shared line or a flush from upstream. Random graphs do.

#include <doctest/doctest.h>

#include "pulse/run/stream.h"
#include "support/random_graph.h"

namespace pl::test {
namespace {

TEST_CASE("random chains and branches keep the promises") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    RandomGraph generated(seed);
    Random random(seed);
    const Frames length = random.one_in(5) ? random.between(0, 8) : random.between(30, 130);
    check_promises(generated.graph, generated.signals(length), random.pick<Frames>({1, 1, 2, 3, 7, 16, 50}));
  }
}

TEST_CASE("the reported lookahead and delay are the ones that a stream shows") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const RandomGraph generated(seed);
    if (generated.graph.inputs().size() > 1 || generated.graph.outputs().size() > 1) continue;
    const Frames pulse = Random(seed).between(1, 6);
    Stream stream(plan_pipeline(generated.graph, pulse).plan);
    const Port& port = stream.plan().outputs[0];
    const Buffer frame(stream.plan().inputs[0].type.bytes());
    const Buffer room(port.most_frames * port.type.bytes());
    Frames lookahead = 0;
    Frames delay = 0;
    Frames produced = 0;
    for (Frames arrived = 1; arrived <= 1500; ++arrived) {
      InputChunk input{frame.data(), 1};
      OutputChunk output{room.data(), port.most_frames};
      stream.push({&input, 1}, {&output, 1});
      if (output.produced > 0)
        lookahead = std::max(lookahead, arrived - 1 - port.ratio.inverse().floor_of(produced));
      produced += output.produced;
      if (arrived % pulse == 0) delay = std::max(delay, port.ratio.floor_of(arrived) - produced);
    }
    CHECK(*port.lookahead == lookahead);
    CHECK(*port.delay == delay);
  }
}

}  // namespace
}  // namespace pl::test
