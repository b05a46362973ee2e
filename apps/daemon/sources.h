#pragma once

#include "apps/daemon/core/pipelines/served.h"
#include "apps/daemon/core/pipelines/uploads.h"
#include "apps/daemon/serve_options.h"

namespace pl {

/// The pipelines on the command line, by name. Throws an Error if two have the same.
std::map<std::string, PipelineSource> sources_from_files(const ServeOptions& options);

/// A pipeline or a bare model that did not come from the operator's disk, and so may read files only under
/// --models.
PipelineSource source_from_text(const std::string& name, std::string text, const ServeOptions& options);

/// The same for a PUT, whose query overrides the flags.
PipelineSource source_from_upload(Upload upload, const ServeOptions& options);

/// Those of the shipped examples whose models are there.
std::vector<Served> load_examples(const ServeOptions& options);

}  // namespace pl
