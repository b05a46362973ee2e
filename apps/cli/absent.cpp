// Stands in for serve.cpp and run/remote*.cpp in a build without the daemon.

#include "apps/cli/run/remote.h"
#include "engine/error.h"

namespace pl {
namespace {

Error daemon_is_absent(std::string_view place) {
  return {place, "this pulseline was built without the daemon",
          "build it on Linux with Boost.URL, spdlog and prometheus-cpp installed, as scripts/build does"};
}

}  // namespace

ExitStatus execute(const ServeOptions& /*options*/) { throw daemon_is_absent("serve"); }

ExitStatus run_remotely(const RunCommand& /*command*/) { throw daemon_is_absent("--remote"); }

}  // namespace pl
