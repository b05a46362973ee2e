#pragma once

#include <cstdint>
#include <random>
#include <string>

// Changing bytes at random mostly breaks the syntax. These keep it, and so reach what lies behind the parser.

namespace pl::fuzz {

/// Small, or beside a power of two.
std::int64_t awkward_integer(std::minstd_rand& random);
float awkward_float(std::minstd_rand& random);

/// Puts an awkward number in place of one in the text.
void mutate_number(std::string& text, std::minstd_rand& random);

/// Changes one op, wire, attribute, shape or weight. Leaves alone what is not a model.
void mutate_model(std::string& bytes, std::minstd_rand& random);

}  // namespace pl::fuzz
