// Stands in for reader.cpp in a build without EDFlib.

#include "apps/io/formats/edf_reader.h"
#include "engine/error.h"

namespace pl {

std::optional<double> peek_edf_rate(const InputFile& file, const ReadOptions& options) {
  return open_edf_reader(file, options, {})->info().rate;
}

std::unique_ptr<SignalReader> open_edf_reader(const InputFile& /*file*/, const ReadOptions& /*options*/,
                                              const ExpectedSignal& /*expected*/) {
  throw Error("this pulseline was built without EDF and BDF",
              "convert the file to CSV or .npy, or build with EDFlib installed");
}

}  // namespace pl
