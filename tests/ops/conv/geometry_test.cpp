#include "ops/conv/geometry.h"

#include <doctest/doctest.h>

#include "support/signals.h"

namespace pl::test {
namespace {

TEST_CASE("the zones cover each output exactly once, and list just its taps that are inside") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Shape input, kernel;
    std::vector<Window> axes;
    for (Index axis = random.between(0, 3); axis > 0; --axis) {
      input.push_back(random.between(1, 7));
      axes.push_back({random.between(1, 4), random.between(1, 3), random.between(1, 3), random.between(0, 6),
                      random.between(0, 6)});
      kernel.push_back(axes.back().taps);
    }
    const Geometry geometry(input, axes);
    using Taps = std::vector<std::pair<Index, Index>>;
    std::vector<std::vector<Taps>> found(element_count(geometry.output()));
    for (const Strip& strip : geometry.strips()) {
      for (Index row = 0; row < strip.rows; ++row) {
        Taps& taps = found.at(strip.output + row * strip.output_step).emplace_back();
        for (const Tap& tap : geometry.zones()[strip.zone])
          taps.emplace_back(tap.index, strip.input + row * strip.input_step + tap.offset);
      }
    }
    std::vector<std::vector<Taps>> wanted(found.size(), {{}});
    Shape output(axes.size());
    for (std::vector<Taps>& once : wanted) {
      Shape tap(axes.size());
      for (Index index = 0; index < element_count(kernel); ++index, next_position(tap, kernel)) {
        Index position = 0;
        bool inside = true;
        for (std::size_t a = 0; a < axes.size(); ++a) {
          const Index at = output[a] * axes[a].stride + tap[a] * axes[a].dilation - axes[a].pad_before;
          inside = inside && at >= 0 && at < input[a];
          position = position * input[a] + at;
        }
        if (inside) once[0].emplace_back(index, position);
      }
      next_position(output, geometry.output());
    }
    CHECK(found == wanted);
  }
}

TEST_CASE("padding by name") {
  using Mode = Padding::Mode;
  struct Case {
    std::string_view name;
    Window window;
    Mode mode;
    std::optional<Index> size;
    std::pair<Index, Index> pads;
  };
  const Case cases[] = {
      {"causal", {.taps = 3, .dilation = 4}, Mode::Causal, {}, {8, 0}},
      {"upper", {.taps = 4}, Mode::SameUpper, {}, {1, 2}},
      {"lower", {.taps = 4}, Mode::SameLower, {}, {2, 1}},
      {"strided, even size", {.taps = 3, .stride = 2}, Mode::SameUpper, 8, {0, 1}},
      {"strided, odd size", {.taps = 3, .stride = 2}, Mode::SameUpper, 7, {1, 1}},
      {"strided in time, with one leading pad", {.taps = 4, .stride = 2}, Mode::SameUpper, {}, {1, 2}},
  };
  for (const Case& c : cases) {
    CAPTURE(c.name);
    const Window padded = with_padding(c.window, {c.mode}, c.size);
    CHECK(std::pair(padded.pad_before, padded.pad_after) == c.pads);
  }
}

}  // namespace
}  // namespace pl::test
