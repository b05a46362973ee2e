#include "api/pipeline.h"

#include "api/abi/handles.h"
#include "config/model_settings.h"

namespace pl::abi {
namespace {

/// A caller may have been compiled with fewer fields than there are now, or with more that it left at zero.
pulseline_options known_options(const pulseline_options* given) {
  pulseline_options options = PULSELINE_OPTIONS_INIT;
  if (!given) return options;
  constexpr std::size_t kFirstSize = offsetof(pulseline_options, file_count) + sizeof(std::size_t);
  if (given->struct_size < kFirstSize)
    throw Error("the options were not initialised", "start from PULSELINE_OPTIONS_INIT");
  const auto* bytes = reinterpret_cast<const char*>(given);
  const std::size_t known = std::min(given->struct_size, sizeof(options));
  if (std::any_of(bytes + known, bytes + given->struct_size, [](char byte) { return byte != 0; }))
    throw Error("an option is newer than this library", "leave it out, or use a newer pulseline");
  std::memcpy(&options, given, known);
  return options;
}

LoadOptions load_options(const pulseline_options& given) {
  LoadOptions options{.resample = given.resample != 0};
  if (given.pulse != 0) options.pulse = given.pulse;
  if (given.rate != 0) options.rates[""] = given.rate;
  if (given.model && *given.model != '\0')
    options.model = at_place("the options' model", [&] { return parse_settings(given.model); });
  if (given.axis != PULSELINE_FIND_AXIS) options.model["axis"] = std::to_string(given.axis);
  if (given.window != 0) options.model["window"] = std::to_string(given.window);
  if (given.hop != 0) options.model["hop"] = std::to_string(given.hop);
  if (given.max_frames != 0) options.model["max_frames"] = std::to_string(given.max_frames);
  if (given.quantize && *given.quantize != '\0') options.quantize = parse_quantize(given.quantize);
  if (given.limits) options.limits.set(given.limits);

  const auto require = [](bool is_there) {
    if (!is_there) throw Error("the options' outputs or files hold a null pointer", "check their counts");
  };
  for (std::size_t i = 0; i < given.output_count; ++i) {
    require(given.outputs && given.outputs[i]);
    options.outputs.emplace_back(given.outputs[i]);
  }
  for (std::size_t i = 0; i < given.file_count; ++i) {
    require(given.files && given.files[i].path && (given.files[i].data || given.files[i].size == 0));
    options.files[given.files[i].path] = {static_cast<const char*>(given.files[i].data), given.files[i].size};
  }
  return options;
}

pulseline_status load(const char* path, std::optional<std::string_view> bytes, const pulseline_options* given,
                      pulseline_pipeline** pipeline) {
  if (pipeline) *pipeline = nullptr;
  if (!path || !pipeline) return PULSELINE_BAD_CALL;
  return guarded([&] {
    LoadOptions options = load_options(known_options(given));
    if (bytes) options.files[path] = *bytes;
    *pipeline = new pulseline_pipeline(load_pipeline(path, options).plan);
  });
}

pulseline_port describe(const Port& port, std::vector<const char*>& labels) {
  for (const std::string& label : port.labels) labels.push_back(label.c_str());
  const bool streams = port.ratio.up != 0;
  return {.name = port.name.c_str(),
          .shape = port.type.shape.data(),
          .rank = port.type.shape.size(),
          .frame_size = port.type.size(),
          .rate = port.rate.value_or(0),
          .up = port.ratio.up,
          .down = port.ratio.down,
          .most_frames = port.most_frames,
          .lookahead = streams ? port.lookahead.value_or(0) : -1,
          .delay = streams ? port.delay.value_or(0) : -1,
          .events = port.events != EventKind::None,
          .channels = port.channels(),
          .labels = labels.empty() ? nullptr : labels.data()};
}

}  // namespace
}  // namespace pl::abi

pulseline_pipeline::pulseline_pipeline(std::shared_ptr<const pl::Plan> loaded) : plan(std::move(loaded)) {
  labels.resize(plan->inputs.size() + plan->outputs.size());
  for (const pl::Port& port : plan->inputs) ports.push_back(pl::abi::describe(port, labels[ports.size()]));
  for (const pl::Port& port : plan->outputs) ports.push_back(pl::abi::describe(port, labels[ports.size()]));
  for (const pulseline_port& port : ports) port_pointers.push_back(&port);
  for (const pl::GraphParameter& each : plan->parameters)
    parameters.push_back({each.name.c_str(), each.value, each.min, each.max, each.unit.c_str()});
  for (const pulseline_parameter& each : parameters) parameter_pointers.push_back(&each);
  info = {
      .pulse = plan->pulse,
      .dtype = plan->inputs.front().type.dtype == pl::DType::Float32 ? PULSELINE_FLOAT32 : PULSELINE_FLOAT64,
      .inputs = port_pointers.data(),
      .input_count = plan->inputs.size(),
      .outputs = port_pointers.data() + plan->inputs.size(),
      .output_count = plan->outputs.size(),
      .parameters = parameter_pointers.data(),
      .parameter_count = parameters.size(),
      .stream_bytes = plan->stream_bytes,
      .scratch_bytes = plan->scratch_bytes};
}

pulseline_status pulseline_load(const char* path, const pulseline_options* options,
                                pulseline_pipeline** pipeline) {
  return pl::abi::load(path, std::nullopt, options, pipeline);
}

pulseline_status pulseline_load_memory(const char* name, const void* data, size_t size,
                                       const pulseline_options* options, pulseline_pipeline** pipeline) {
  if (!data && size > 0) return pl::abi::load(nullptr, std::nullopt, options, pipeline);
  return pl::abi::load(name, std::string_view(static_cast<const char*>(data), size), options, pipeline);
}

void pulseline_pipeline_free(pulseline_pipeline* pipeline) { delete pipeline; }

const pulseline_info* pulseline_describe(const pulseline_pipeline* pipeline) {
  return pipeline ? &pipeline->info : nullptr;
}

int pulseline_read_event(const pulseline_port* output, pulseline_dtype dtype, const void* frame,
                         int64_t index, pulseline_event* event) {
  if (!output || !output->events || !frame || !event) return 0;
  const std::optional<pl::Event> found = dtype == PULSELINE_FLOAT32
                                             ? pl::read_event(static_cast<const float*>(frame), index)
                                             : pl::read_event(static_cast<const double*>(frame), index);
  if (!found) return 0;
  const pl::Ratio to_input{output->down, output->up};
  *event = {to_input.floor_of(found->start), to_input.floor_of(found->end), found->value};
  return 1;
}
