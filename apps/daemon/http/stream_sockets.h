#pragma once

#include "apps/daemon/core/hub.h"
#include "apps/daemon/http/call.h"

namespace pl {

/// Makes the call a WebSocket that is the client of a stream of this pipeline.
void open_stream_socket(const HttpCall& call, Hub& hub, const std::string& pipeline,
                        const ServeOptions& options);

/// Makes the call a WebSocket that is told all that a stream's client is, in JSON, as far as it keeps up.
void open_watch_socket(const HttpCall& call, const StreamPtr& stream);

}  // namespace pl
