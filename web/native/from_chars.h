#pragma once

// Emscripten 4.0.9's libc++ has std::from_chars only for integers. The build puts this before each source
// that reads files. It can use strtod, since WebAssembly has no locale but "C".

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

namespace std {

inline from_chars_result from_chars(const char* first, const char* last, double& value) {
  // strtod would also take leading space, a plus sign and hexadecimal.
  string text(first, last);
  text = text.substr(0, text.find_first_of("xX \t\n\v\f\r"));
  char* stop = nullptr;
  errno = 0;
  const double number = strtod(text.c_str(), &stop);
  if (stop == text.c_str() || text.starts_with('+')) return {first, errc::invalid_argument};
  const char* const end = first + (stop - text.c_str());
  if (errno == ERANGE && (number == 0 || isinf(number))) return {end, errc::result_out_of_range};
  value = number;
  return {end, errc{}};
}

}  // namespace std
