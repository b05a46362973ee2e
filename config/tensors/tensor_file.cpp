#include "config/tensors/tensor_file.h"

#include <fmt/format.h>

#include "config/audio/decoder.h"
#include "config/tensors/npy.h"
#include "config/tensors/safetensors.h"
#include "config/tensors/text_tensor.h"
#include "config/text.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

TensorFile read_audio(std::string_view bytes) {
  MemorySource source(bytes);
  const std::unique_ptr<AudioDecoder> decoder = open_audio(source);
  const AudioInfo& info = decoder->info();
  const Frames block = ceil_div(4096, info.channels);
  // Growing with what is really there keeps a false header from sizing an allocation.
  std::vector<double> samples;
  Frames frames = 0;
  for (Frames added = 1; added > 0; frames += added) {
    check_tensor_size({frames, info.channels}, sizeof(double));
    spend_work(static_cast<double>(block * info.channels));
    samples.resize((frames + block) * info.channels);
    added = decoder->read(DType::Float64, &samples[frames * info.channels], block);
  }
  if (const auto& damage = decoder->damage()) throw Error(damage->cause, damage->remedy);
  samples.resize(frames * info.channels);
  return {{{frames, info.channels}, samples, info.precision}, info.rate};
}

}  // namespace

TensorFile read_tensor_file(std::string_view reference, const std::filesystem::path& folder, Files& files) {
  // A '#' anywhere else is part of a file's name.
  constexpr std::string_view kKeyed = ".safetensors#";
  std::string key;
  if (const std::size_t found = reference.find(kKeyed); found != std::string_view::npos) {
    key = reference.substr(found + kKeyed.size());
    reference.remove_suffix(key.size() + 1);
  }
  const std::filesystem::path path = folder / reference;
  const std::string extension = lower_case_extension(path);
  return at_place(path.string(), [&]() -> TensorFile {
    if (extension == ".npy") return {parse_npy(files.read(path))};
    if (extension == ".safetensors") return {files.read_safetensors(path).tensor(key)};
    for (const std::string_view text : {".txt", ".csv", ".tsv", ".dat"}) {
      if (extension == text) return {parse_text_tensor(files.read(path))};
    }
    for (const std::string_view archive : {".npz", ".pt", ".pth", ".ckpt", ".h5"}) {
      if (extension.starts_with(archive)) {
        throw Error("tensors cannot be read from this kind of file", "save them as .npy or .safetensors");
      }
    }
    return read_audio(files.read_audio(path));
  });
}

}  // namespace pl
