// gradients PIPELINE X.npy DY.npy OUT.safetensors
//
// Saves the gradient of the sum of output * DY with respect to the input ("input") and to each tensor that
// can be trained, for tests that compare them with another library's.

#include <fstream>

#include "config/file_contents.h"
#include "config/tensors/npy.h"
#include "config/tensors/safetensors.h"
#include "support/gradients.h"
#include "train/trainable.h"

int main(int argc, char** argv) {
  using namespace pl;
  if (argc != 5) return 2;
  const Trainable model = load_trainable(argv[1], {});
  test::Differentiation run(model.graph, model.trace, {parse_npy(read_file(argv[2]))});
  const std::vector<Tensor> gradients = run.gradients(parse_npy(read_file(argv[3])), run.whole());
  std::map<std::string, Tensor> named{{"input", gradients.back()}, {"output", run.output(run.whole())}};
  for (std::size_t i = 0; i < model.trace.tensors.size(); ++i)
    named[model.trace.tensors[i].key()] = gradients[i];
  std::ofstream(argv[4], std::ios::binary) << format_safetensors(named);
}
