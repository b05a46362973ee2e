#include "apps/cli/commands.h"
#include "apps/daemon/daemon.h"

namespace pl {

ExitStatus execute(const ServeOptions& options) {
  return Daemon(options).run() ? ExitStatus::Success : ExitStatus::Failed;
}

}  // namespace pl
