#include "api/pipeline.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "pulse/run/pieces.h"

namespace pl::python {
namespace {

namespace fs = std::filesystem;

Pipeline load(const fs::path& path, LoadOptions options, const HeldFiles& files, const HeldArrays& tensors) {
  hold(options, files, tensors);
  const nb::gil_scoped_release others_run;
  return load_pipeline(path, options);
}

/// The getter of a member of a pipeline's plan.
template <class T>
auto of_plan(T Plan::*member) {
  return [member](const Pipeline& pipeline) { return (*pipeline.plan).*member; };
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  nb::class_<LoadOptions>(module, "Options")
      .def(nb::init<>())
      .def_rw("pulse", &LoadOptions::pulse, nb::for_setter(nb::arg().none()))
      .def_prop_rw(
          "quantize",
          [](const LoadOptions& options) {
            return options.quantize == Quantize::None
                       ? std::nullopt
                       : std::optional(std::string(to_string(options.quantize)));
          },
          [](LoadOptions& options, const std::optional<std::string>& name) {
            options.quantize = name ? parse_quantize(*name) : Quantize::None;
          },
          nb::for_setter(nb::arg().none()))
      .def("set_limits",
           [](LoadOptions& options, const std::string& settings) { options.limits.set(settings); })
      .def_rw("outputs", &LoadOptions::outputs)
      .def_rw("rates", &LoadOptions::rates)
      .def_rw("resample", &LoadOptions::resample)
      .def_rw("held_edges", &LoadOptions::held_edges)
      .def_rw("model", &LoadOptions::model);

  nb::class_<Port>(module, "Port")
      .def_ro("name", &Port::name)
      .def_ro("rate", &Port::rate)
      .def_ro("lookahead", &Port::lookahead)
      .def_ro("delay", &Port::delay)
      .def_ro("labels", &Port::labels)
      .def_prop_ro("shape", [](const Port& port) { return port.type.shape; })
      .def_prop_ro("dtype", [](const Port& port) { return std::string(to_string(port.type.dtype)); })
      .def_prop_ro("ratio", [](const Port& port) { return std::pair(port.ratio.up, port.ratio.down); })
      .def_prop_ro("events", [](const Port& port) { return port.events != EventKind::None; });

  nb::class_<GraphParameter>(module, "Parameter")
      .def_ro("name", &GraphParameter::name)
      .def_ro("value", &GraphParameter::value)
      .def_ro("min", &GraphParameter::min)
      .def_ro("max", &GraphParameter::max)
      .def_ro("unit", &GraphParameter::unit);

  nb::class_<Pipeline>(module, "Pipeline")
      .def_ro("files", &Pipeline::files)
      .def_ro("long_pulse", &Pipeline::long_pulse)
      .def_prop_ro("inputs", of_plan(&Plan::inputs))
      .def_prop_ro("outputs", of_plan(&Plan::outputs))
      .def_prop_ro("parameters", of_plan(&Plan::parameters))
      .def_prop_ro("pulse", of_plan(&Plan::pulse))
      .def_prop_ro("stream_bytes", of_plan(&Plan::stream_bytes))
      .def_prop_ro("identity", of_plan(&Plan::identity))
      .def_prop_ro("period", of_plan(&Plan::period))
      .def_prop_ro("receptive_field", of_plan(&Plan::receptive_field))
      .def_prop_ro("can_be_cut", [](const Pipeline& pipeline) { return can_be_cut(*pipeline.plan); });

  module.def("load", load);
  module.def("suggest", [](const std::string& unknown, const std::vector<std::string>& known) {
    return suggest(unknown, known);
  });
}

}  // namespace pl::python
