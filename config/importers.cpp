#include "config/importers.h"

#include "config/audio/codecs/codecs.h"
#include "config/nam/nam_model.h"
#include "config/onnx/onnx_model.h"
#include "config/text.h"

namespace pl {

#if !PULSELINE_ONNX
NodeId add_onnx_model(NodeRequest& /*request*/, const LoadOptions& /*bare*/) {
  throw Error("this pulseline was built without ONNX", "build it with -DPULSELINE_ONNX=ON");
}
#endif

#if !PULSELINE_AUDIO_FILES
std::unique_ptr<AudioDecoder> open_with_codecs(const ByteSource& /*source*/,
                                               const std::optional<WavHeader>& /*wav*/) {
  throw Error("this is not a plain WAV, and this pulseline was built without other audio formats",
              "convert it to WAV, or build with -DPULSELINE_AUDIO_FILES=ON");
}
#endif

const ModelImporter* find_model_importer(const std::filesystem::path& path) {
  static const ModelImporter importers[] = {
      {".onnx", "an ONNX model", {"size", "loudness", "input_level", "output_level"}, add_onnx_model},
      {".nam",
       "a .nam model",
       {"axis", "window", "hop", "max_frames", "output_axis", "state", "constants", "lengths", "outputs",
        "seed", "from", "context"},
       add_nam_model},
  };
  for (const ModelImporter& importer : importers) {
    if (importer.extension == lower_case_extension(path)) return &importer;
  }
  return nullptr;
}

}  // namespace pl
