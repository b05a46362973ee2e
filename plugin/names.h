#pragma once

// A user's names, in the forms that a bundle's files allow.

#include <string>
#include <string_view>

namespace pl::plugin {

/// "urn:pulseline:My%20Amp" for "My Amp".
std::string uri_of(std::string_view name);

/// A C identifier, as a port's symbol must be: "_2nd_gain" for "2nd gain".
std::string symbol_of(std::string_view name);

/// A name that any file system takes, with the same extension.
std::string portable_file_name(std::string_view name);

/// A string on one line, in quotes, that Turtle and PipeWire's configuration both read as this text. Bytes
/// that are not UTF-8 become U+FFFD, and control characters become spaces.
std::string string_literal(std::string_view text);

}  // namespace pl::plugin
