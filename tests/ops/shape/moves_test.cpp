#include "ops/shape/moves.h"

#include <doctest/doctest.h>

#include "ops/shape/rearrange.h"
#include "support/signals.h"

namespace pl::test {
namespace {

template <class T>
void check_moves(const std::vector<std::int32_t>& sources, Index size, Random& random) {
  std::vector<T> input(size);
  for (T& value : input) value = static_cast<T>(random.number());
  std::vector<T> wanted;
  std::vector<T> wanted_back(size);
  for (const std::int32_t source : sources) wanted_back[source] += wanted.emplace_back(input[source]);

  const Moves moves = plan_moves(sources, {size}).front();
  // Tensors have room for the kernels to read past their ends.
  Tensor output({std::ssize(sources)}, kDTypeOf<T>);
  Tensor back({size}, kDTypeOf<T>);
  moves.apply(input.data(), output.data<T>());
  moves.add_back(gradient_kernels<T>(), output.data<T>(), back.data<T>());
  CHECK(std::equal(wanted.begin(), wanted.end(), output.data<T>()));
  CHECK(std::equal(wanted_back.begin(), wanted_back.end(), back.data<T>()));
}

std::vector<std::int32_t> table_of(const Tensor& numbers) {
  const std::vector<double> values = numbers.to_vector();
  return {values.begin(), values.end()};
}

TEST_CASE("moves follow their table both ways, however it is cut into blocks and strips") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Shape shape{random.between(1, 6), random.between(1, 13), random.between(1, 19)};
    std::vector<std::int32_t> sources = table_of(
        positions(shape).transposed(random.pick<Shape>({{0, 2, 1}, {2, 0, 1}, {1, 0, 2}, {2, 1, 0}})));
    if (random.one_in(4)) std::reverse(sources.begin(), sources.end());
    for (Index flaws = random.between(0, 2); flaws > 0; --flaws)
      sources[random.between(0, std::ssize(sources) - 1)] = sources.back();
    check_moves<float>(sources, element_count(shape), random);
    check_moves<double>(sources, element_count(shape), random);
  }
}

TEST_CASE("a transpose moves in strips of four rows") {
  const Moves moves = plan_moves(table_of(positions({19, 9}).transposed({1, 0})), {171}).front();
  CHECK(moves.strips.size() == 2);
  CHECK(moves.singles.size() == 19);
}

}  // namespace
}  // namespace pl::test
