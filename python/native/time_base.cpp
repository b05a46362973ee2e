#include "api/time_base/time_base.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.h"

namespace pl::python {
namespace {

using FlatValues = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::span<const double> span_of(const FlatValues& values) { return {values.data(), values.size()}; }

/// (start, whether it begins a part, the bytes of up to `most` frames), or None if none are ready.
nb::object take_frames(TimeBase& base, Frames most) {
  const std::optional<Frames> start = base.signal().ready();
  if (!start) return nb::none();
  const bool begins_part = base.signal().begins_part();
  std::vector<double> values;
  base.signal().take(values, most);
  return nb::make_tuple(*start, begins_part, nb::bytes(values.data(), values.size() * sizeof(double)));
}

nb::list take_gaps(TimeBase& base) {
  nb::list gaps;
  for (const Gap& gap : base.signal().take_gaps())
    gaps.append(
        nb::make_tuple(gap.frame, gap.missing, gap_policy_names()[static_cast<std::size_t>(gap.policy)]));
  return gaps;
}

}  // namespace

void bind_time_base(nb::module_& module) {
  nb::class_<TimeBase>(module, "TimeBase")
      .def("__init__",
           [](TimeBase* self, Index width, const std::string& policy, Frames longest_gap) {
             new (self) TimeBase(width, find_gap_policy(policy), longest_gap);
           })
      .def("add_numbered", [](TimeBase& self, Frames start,
                              const FlatValues& values) { self.add_numbered(start, span_of(values)); })
      .def("add_timed", [](TimeBase& self, double position,
                           const FlatValues& values) { self.add_timed(position, span_of(values)); })
      .def("end_part", &TimeBase::end_part)
      .def("next_number", &TimeBase::next_number)
      .def("wrong_rate", &TimeBase::wrong_rate)
      .def("take", take_frames)
      .def("take_gaps", take_gaps)
      .def("save",
           [](TimeBase& self) {
             Archive archive;
             self.exchange(archive);
             return nb::bytes(archive.bytes().data(), archive.bytes().size());
           })
      .def("restore", [](TimeBase& self, const nb::bytes& bytes) {
        Archive archive({bytes.c_str(), bytes.size()});
        self.exchange(archive);
      });
}

}  // namespace pl::python
