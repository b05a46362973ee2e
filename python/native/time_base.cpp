#include "api/time_base/key_time_base.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.h"

namespace pl::python {
namespace {

using FlatValues = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::span<const double> span_of(const FlatValues& values) { return {values.data(), values.size()}; }

/// (start, whether it begins a part, the bytes of up to `most` frames), or None if none are ready.
nb::object take_frames(KeyTimeBase& base, Frames most) {
  const std::optional<Frames> start = base.ready();
  if (!start) return nb::none();
  const bool begins_part = base.begins_part();
  std::vector<double> values;
  base.take(values, most);
  return nb::make_tuple(*start, begins_part, nb::bytes(values.data(), values.size() * sizeof(double)));
}

nb::list take_gaps(KeyTimeBase& base) {
  nb::list gaps;
  for (const Gap& gap : base.take_gaps())
    gaps.append(
        nb::make_tuple(gap.frame, gap.missing, gap_policy_names()[static_cast<std::size_t>(gap.policy)]));
  return gaps;
}

}  // namespace

void bind_time_base(nb::module_& module) {
  nb::class_<KeyTimeBase>(module, "TimeBase")
      .def("__init__",
           [](KeyTimeBase* self, Index width, const std::string& policy, Frames longest_gap, double rate,
              bool resamples) {
             new (self) KeyTimeBase(width, find_gap_policy(policy), longest_gap, rate, resamples);
           })
      .def("add_numbered", [](KeyTimeBase& self, Frames start,
                              const FlatValues& values) { self.add_numbered(start, span_of(values)); })
      .def("add_timed", [](KeyTimeBase& self, double position,
                           const FlatValues& values) { self.add_timed(position, span_of(values)); })
      .def("end_part", &KeyTimeBase::end_part)
      .def("source_period", &KeyTimeBase::source_period)
      .def("wrong_rate", &KeyTimeBase::wrong_rate)
      .def("take", take_frames)
      .def("take_gaps", take_gaps)
      .def("save",
           [](KeyTimeBase& self) {
             Archive archive = Archive::saving();
             self.exchange(archive);
             const std::string bytes = std::move(archive).bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("restore", [](KeyTimeBase& self, const nb::bytes& bytes) {
        Archive archive = Archive::restoring({bytes.c_str(), bytes.size()});
        self.exchange(archive);
      });
}

}  // namespace pl::python
