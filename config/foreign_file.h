#pragma once

// Files that are mistaken for ones that can be read. Each function throws an Error that says what the file
// is, and returns if it does not know.

#include <string_view>

namespace pl {

/// What a failed download leaves in place of any file: a web page, or a pointer of Git LFS or git-annex.
void refuse_placeholder(std::string_view bytes);

/// A file that was given as a pipeline or a model, but is a signal, an archive or another framework's model.
void refuse_foreign_model(std::string_view bytes);

}  // namespace pl
