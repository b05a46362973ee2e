#include "config/tensors/tensor_file.h"

#include <fmt/format.h>

#include "config/file_contents.h"
#include "config/tensors/audio_file.h"
#include "config/tensors/npy.h"
#include "config/tensors/safetensors.h"
#include "engine/error.h"

namespace pl {
namespace {

Tensor read_audio(const std::filesystem::path& path) {
  constexpr Frames kBlock = 4096;
  AudioFile file(path);
  // Growing with what is really there keeps a false header from sizing an allocation.
  std::vector<double> samples;
  Frames frames = 0;
  for (Frames added = 1; added > 0; frames += added) {
    samples.resize((frames + kBlock) * file.channels());
    added = file.read(DType::Float64, &samples[frames * file.channels()], kBlock);
  }
  if (file.is_truncated()) {
    throw Error(fmt::format("the file is truncated after {} frames", frames), "save or copy it again");
  }
  samples.resize(frames * file.channels());
  return {{frames, file.channels()}, samples, file.precision()};
}

}  // namespace

Tensor read_tensor_file(std::string_view reference, const std::filesystem::path& folder) {
  // A '#' anywhere else is part of a file's name.
  constexpr std::string_view kKeyed = ".safetensors#";
  std::string key;
  if (const std::size_t found = reference.find(kKeyed); found != std::string_view::npos) {
    key = reference.substr(found + kKeyed.size());
    reference.remove_suffix(key.size() + 1);
  }
  const std::filesystem::path path = folder / reference;
  return at_place(path.string(), [&] {
    if (path.extension() == ".npy") return parse_npy(read_file(path));
    if (path.extension() == ".safetensors") return read_safetensor(path, key);
    for (const std::string_view archive : {".npz", ".pt", ".pth", ".ckpt", ".h5"}) {
      if (path.extension().string().starts_with(archive)) {
        throw Error("tensors cannot be read from this kind of file", "save them as .npy or .safetensors");
      }
    }
    return read_audio(path);
  });
}

std::optional<double> tensor_file_rate(std::string_view reference, const std::filesystem::path& folder) {
  if (reference.ends_with(".npy") || reference.find(".safetensors") != std::string_view::npos) return {};
  return AudioFile(folder / reference).rate();
}

}  // namespace pl
