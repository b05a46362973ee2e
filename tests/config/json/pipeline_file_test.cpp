#include <doctest/doctest.h>

#include "support/signals.h"

namespace pl::test {
namespace {

std::string with_nodes(std::string_view nodes) {
  return R"({"version": 1, "inputs": {"x": {"shape": [3, 2], "rate": 100}}, "nodes": [)" +
         std::string(nodes) + "]}";
}

TEST_CASE("a bad pipeline's error names the place, the cause and the remedy") {
  struct Case {
    std::string text;
    std::vector<std::string_view> words;
  };
  const std::string conv = R"({"name": "c", "op": "conv", "weights": [[[[1]], [[1]]]], )";
  const Case cases[] = {
      {with_nodes(conv + R"("stride": 0})"), {"node 'c' (conv)", "'stride'", "1 or more"}},
      {with_nodes(conv + R"("dilation": [1, 0]})"), {"node 'c'", "'dilation'", "1 or more"}},
      {with_nodes(conv + R"("dilation": 9223372036854775807})"), {"node 'c'", "up to 2147483647"}},
      {with_nodes(conv + R"("stride": [1, 1, 1]})"), {"'stride' has 3 entries", "2 axes"}},
      {with_nodes(conv + R"("padding": [1, 2, 3]})"), {"'padding'", "[before, after]"}},
      {with_nodes(conv + R"("padding": [[1, 1], [1, 1], [1, 1]]})"), {"'padding' has 3 entries"}},
      {with_nodes(conv + R"("padding": "same"})"), {"'padding'", "same_upper"}},
      {with_nodes(conv + R"("strides": 2})"), {"'strides'", "did you mean 'stride'?"}},
      {with_nodes(conv + R"("bias": [1, 2]})"), {"2 values", "1 output channels"}},
      {with_nodes(conv + R"("groups": 2})"), {"4 channels", "has 2"}},
      {with_nodes(conv + R"("time_axis": "channels"})"), {"channel axis"}},
      {with_nodes(conv + R"("time_axis": 2})"), {"channel axis", "from 0 to 1"}},
      {with_nodes(conv + R"("stride": 1, "stride": 2})"), {"'stride' appears twice"}},
      {with_nodes(conv + R"("inputs": ["y"]})"), {"node 'c'", "no input or node 'y'"}},
      {with_nodes(R"({"op": "conv", "weights": [[[[1, 1, 1, 1]], [[1, 1, 1, 1]]]]})"),
       {"kernel spans 4", "only 3", "pad that axis"}},
      {with_nodes(R"({"op": "conv", "weights": [[[1, 2], [3]]]})"), {"'weights'", "rectangular"}},
      {with_nodes(R"({"op": "conv", "weights": "missing.npy"})"), {"'weights'", "missing.npy"}},
      {with_nodes(R"({"op": "conv"})"), {"'weights' is missing"}},
      {with_nodes(R"({"op": "max_pool", "size": [3, 1], "stride": [2, 1], "padding": "same_upper"})"),
       {"clip's length", "explicit padding"}},
      {with_nodes(R"({"op": "rellu"})"), {"did you mean 'relu'?"}},
      {with_nodes(R"({"op": "mul"})"), {"one input and no 'value'"}},
      {with_nodes(R"({"op": "mul", "value": [1, 2, 3]})"), {"[3, 2] and [3]", "channels"}},
      {with_nodes(R"({"name": "x", "op": "relu"})"), {"'x' is used twice"}},
      {with_nodes(R"({"name": "", "op": "relu"})"), {"a name is empty"}},
      {with_nodes(R"({"name": "a", "op": "relu", "inputs": ["b"]}, {"name": "b", "op": "relu"})"),
       {"cycle: 'a' reads 'b' reads 'a'"}},
      {with_nodes(
           R"({"name": "p", "op": "max_pool", "size": [2, 1]}, {"name": "j", "op": "add", "inputs": ["x", "p"]})"),
       {"node 'j'", "different rates"}},
      {with_nodes(
           R"({"name": "g", "op": "global_max_pool"}, {"name": "j", "op": "div", "inputs": ["x", "g"]})"),
       {"node 'g'", "all of time", "'j'"}},
      {with_nodes("").substr(0, 50), {"line 1", "truncated"}},
      {R"({"version": 2})", {"version is 2", "newer"}},
      {R"({"inputs": {"x": {"channels": 1, "rate": "48000"}}, "nodes": []})",
       {"input 'x'", "'rate'", "without quotes"}},
      {R"({"inputs": {"x": {"channels": 1}}, "node": []})", {"did you mean 'nodes'?"}},
  };
  for (const Case& c : cases) {
    const std::string message = refusal_of(c.text);
    CAPTURE(c.text);
    CAPTURE(message);
    for (const std::string_view word : c.words) CHECK(message.find(word) != std::string::npos);
  }
}

TEST_CASE("a file as people write it: a byte order mark, comments, 2.0 for 2, and nodes out of order") {
  const Graph graph = graph_of(
      "\xEF\xBB\xBF"
      R"({"inputs": {"x": {"channels": 1}}, // the signal
    "nodes": [{"name": "late", "op": "neg", "inputs": "early.one"}, {"name": "early.one", "op": "crop", "start": 2.0, "inputs": "x"}],
    "outputs": {"y": "late"}})");
  CHECK(whole_clip(graph, {Tensor({3, 1}, std::vector<double>{1, 2, 3})})[0].to_vector() ==
        std::vector<double>{-3});
}

}  // namespace
}  // namespace pl::test
