// Gives each target its stored inputs: the seeds, and all that fuzzing has found. A finding ends the program.

#include <fmt/format.h>

#include "config/file_contents.h"
#include "fuzz/targets.h"

int main() {
  for (const pl::fuzz::Target& target : pl::fuzz::kTargets) {
    int accepted = 0;
    for (const auto& file : std::filesystem::directory_iterator(fmt::format("fuzz/inputs/{}", target.name))) {
      fmt::print(stderr, "{}\n", file.path().string());
      accepted += target.run(pl::read_file(file)) ? 1 : 0;
    }
    if (accepted > 0) continue;
    fmt::print(stderr, "the target '{}' accepts none of its inputs, so it tests little\n", target.name);
    return 1;
  }
}
