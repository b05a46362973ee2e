#include "config/json/foreign_json.h"

namespace pl {

void refuse_foreign_json(const Json& document, JsonKind expected) {
  const auto has = [&](const char* key) { return document.contains(key); };
  if (has("nodes")) {
    if (expected == JsonKind::Pipeline) return;
    throw Error("this is a pipeline file, not a Neural Amp Modeler capture", "rename it to end in .json");
  }
  if (has("architecture") && has("config")) {
    // A container's weights are in the models that it holds.
    const Json& config = document["config"];
    const bool is_container = config.contains("submodels") || config.contains("models");
    if (!has("weights") && !is_container) {
      throw Error("this is an early Neural Amp Modeler export, whose weights are in a weights.npy beside it",
                  "export the model again as a .nam, with a current trainer");
    }
    if (expected == JsonKind::Nam) return;
    throw Error("this is a Neural Amp Modeler capture, not a pipeline", "rename it to end in .nam");
  }
  constexpr std::string_view kConvert = "export the network to ONNX from the framework that trained it";
  if (has("in_shape") && has("layers")) throw Error("this is an RTNeural model, as AIDA-X uses", kConvert);
  if (has("model_data") && has("state_dict"))
    throw Error("this is a GuitarML model: PyTorch weights for RTNeural", kConvert);
  if (has("class_name") || has("modelTopology")) throw Error("this is a Keras model", kConvert);
  if (has("model_type") || has("architectures"))
    throw Error("this is the configuration of a Hugging Face model, which holds no graph", kConvert);
}

}  // namespace pl
