#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/os/atomic_file.h"
#include "array_stream.h"
#include "bindings.h"
#include "config/file_contents.h"
#include "pulse/run/state_file.h"

namespace pl::python {
namespace {

nb::bytes save(ArrayStream& self) {
  QueuedStream& stream = self.queues();
  const ArrayStream::Claim claim(self);
  const std::string bytes = without_gil([&] { return encode_state(stream.save()); });
  return nb::bytes(bytes.data(), bytes.size());
}

void restore(ArrayStream& self, const nb::bytes& bytes) {
  const std::string_view view(bytes.c_str(), bytes.size());
  QueuedStream& stream = self.queues();
  const ArrayStream::Claim claim(self);
  without_gil([&] { stream.restore(decode_state(view)); });
}

void restore_file(ArrayStream& self, const std::filesystem::path& path) {
  QueuedStream& stream = self.queues();
  const ArrayStream::Claim claim(self);
  without_gil([&] {
    at_place(path.string(), [&] { stream.restore(decode_state(read_file(path, stream.plan().limits))); });
  });
}

}  // namespace

void bind_stream(nb::module_& module) {
  nb::class_<ArrayStream>(module, "Stream")
      .def(nb::init<const Pipeline&>())
      .def("push", &ArrayStream::push)
      .def("active", &ArrayStream::active)
      .def("save", save)
      .def("restore", restore)
      .def("restore_file", restore_file)
      .def("reset", [](ArrayStream& self) { self.queues().reset(); })
      .def("received", [](ArrayStream& self, Index input) { return self.queues().received(input); })
      .def("delivered", [](ArrayStream& self, Index output) { return self.queues().delivered(output); })
      .def("non_finite_count", [](ArrayStream& self) { return self.queues().state().non_finite_count(); })
      .def("restart_count", [](ArrayStream& self) { return self.queues().state().incidents().restarts; })
      .def("non_finite_output_count",
           [](ArrayStream& self) { return self.queues().state().incidents().non_finite_outputs; })
      .def("warnings", [](ArrayStream& self) { return self.queues().state().incidents().warnings(); })
      .def("was_too_short",
           [](ArrayStream& self) { return self.queues().status() == StreamStatus::TooShort; })
      .def("set", [](ArrayStream& self, Index parameter, double value,
                     Frames ramp) { return self.shared_state().set(parameter, value, ramp); })
      .def("get", [](ArrayStream& self, Index parameter) { return self.shared_state().parameter(parameter); })
      .def("changed_at",
           [](ArrayStream& self, Index parameter) { return self.shared_state().changed_at(parameter); });

  module.def("replace_file", [](const std::filesystem::path& path, const nb::bytes& bytes) {
    const std::string_view view(bytes.c_str(), bytes.size());
    const nb::gil_scoped_release others_run;
    replace_file(path, view);
  });
}

}  // namespace pl::python
