// libFuzzer's entry points, for `fuzz_all --target=NAME [libFuzzer's arguments]`.

#include <fmt/format.h>

#include <cstdlib>

#include "fuzz/mutate.h"
#include "fuzz/targets.h"

namespace {

pl::fuzz::Target target;

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const pl::fuzz::Target& known : pl::fuzz::kTargets) {
    target = known;
    if (*count > 1 && (*arguments)[1] == fmt::format("--target={}", known.name)) return 0;
  }
  fmt::print(stderr, "give --target=NAME first, with the name of a folder in fuzz/inputs\n");
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  target.run({data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  const bool is_model = target.name == "onnx";
  if (target.name == "state" || random() % 4 < (is_model ? 1 : 2)) return LLVMFuzzerMutate(data, size, room);
  std::string bytes(data, size);
  (is_model ? pl::fuzz::mutate_model : pl::fuzz::mutate_number)(bytes, random);
  return bytes.copy(data, room);
}
}
