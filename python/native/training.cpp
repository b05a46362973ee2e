#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "arrays.h"
#include "train/fit.h"

namespace pl::python {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
/// What messages call each signal, and its frames. The last is the target.
using Signals = std::vector<std::pair<std::string, Array>>;

nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

Trainable load_for_training(const fs::path& path, LoadOptions options, const HeldFiles& files,
                            const HeldArrays& tensors, Index seed) {
  hold(options, files, tensors);
  const nb::gil_scoped_release others_run;
  return load_trainable(path, options, seed);
}

/// Calls `progress` now and then. Ctrl-C ends the training, as it does in the command.
FitObserver observer_of(const nb::callable& progress) {
  return [&progress, due = std::chrono::steady_clock::time_point()](const FitProgress& now) mutable {
    if (std::chrono::steady_clock::now() < due) return true;
    due = std::chrono::steady_clock::now() + 100ms;
    const nb::gil_scoped_acquire in_python;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      progress(now.step, now.loss);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_KeyboardInterrupt)) throw;
      return false;
    }
    return true;
  };
}

FitResult train(const Trainable& model, const std::vector<Signals>& takes, const FitOptions& options,
                const nb::callable& progress) {
  std::vector<Recording> recordings;
  for (const Signals& signals : takes) {
    Recording& recording = recordings.emplace_back();
    for (const auto& [place, array] : signals) recording.inputs.push_back({place, tensor_of(array)});
    recording.target = recording.inputs.back();
    recording.inputs.pop_back();
  }
  const nb::gil_scoped_release others_run;
  return fit(model, recordings, options, observer_of(progress));
}

/// Each array's shape, type and bytes.
nb::dict arrays_of(const FitResult& result) {
  nb::dict arrays;
  for (const auto& [name, tensor] : result.pipeline.arrays) {
    arrays[nb::cast(name)] =
        nb::make_tuple(tensor.shape(), std::string(to_string(tensor.dtype())),
                       nb::bytes(tensor.bytes(), tensor.size() * size_of(tensor.dtype())));
  }
  return arrays;
}

nb::tuple format_files(const Trainable& model, const fs::path& path,
                       const std::map<fs::path, fs::path>& moved) {
  const PipelineFiles files = format_pipeline(model.text, path, moved);
  return nb::make_tuple(bytes_of(files.pipeline), bytes_of(files.weights));
}

}  // namespace

void bind_training(nb::module_& module) {
  const auto or_none = nb::for_setter(nb::arg().none());
  nb::class_<FitOptions>(module, "FitOptions")
      .def(nb::init<>())
      .def_rw("train", &FitOptions::train)
      .def_rw("freeze", &FitOptions::freeze)
      .def_prop_rw(
          "loss", [](const FitOptions& options) { return options.loss == Loss::MeanSquare ? "mse" : "esr"; },
          [](FitOptions& options, const std::string& name) { options.loss = loss_named(name); })
      .def_rw("pre_emphasis", &FitOptions::pre_emphasis)
      .def_rw("learning_rate", &FitOptions::learning_rate)
      .def_rw("steps", &FitOptions::steps)
      .def_rw("batch", &FitOptions::batch)
      .def_rw("segment", &FitOptions::segment, or_none)
      .def_rw("held_out", &FitOptions::held_out)
      .def_rw("patience", &FitOptions::patience)
      .def_rw("seed", &FitOptions::seed)
      .def_rw("threads", &FitOptions::threads, or_none)
      .def_rw("latency", &FitOptions::latency, or_none)
      .def_rw("align", &FitOptions::align);

  nb::class_<Checkpoint>(module, "Checkpoint")
      .def_ro("step", &Checkpoint::step)
      .def_ro("training", &Checkpoint::training)
      .def_ro("held_out", &Checkpoint::held_out)
      .def_ro("error_to_signal", &Checkpoint::error_to_signal);

  nb::class_<FitResult>(module, "FitResult")
      .def_ro("steps", &FitResult::steps)
      .def_ro("latency", &FitResult::latency)
      .def_ro("curve", &FitResult::curve)
      .def_ro("best", &FitResult::best)
      .def_prop_ro("stopped",
                   [](const FitResult& result) { return result.ending == FitResult::Ending::Stopped; })
      .def_prop_ro("diverged",
                   [](const FitResult& result) { return result.ending == FitResult::Ending::Diverged; })
      .def_prop_ro("text", [](const FitResult& result) { return bytes_of(result.pipeline.text); })
      .def_prop_ro("arrays", arrays_of)
      .def("describe_divergence", &FitResult::describe_divergence)
      .def("describe_doubt", &FitResult::describe_doubt);

  nb::class_<Trainable>(module, "Trainable").def("fit", train).def("format_files", format_files);
  module.def("load_trainable", load_for_training);
}

}  // namespace pl::python
